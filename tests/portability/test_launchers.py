"""A launcher that this build's MPI does not know must not leave each rank to run the whole model."""

import shutil

import pytest

from harness import IS_OPEN_MPI, SEQUENTIAL, execute, program, run

PHOLD = program("tw-phold")
OTHER_MPIRUN = ["mpirun.mpich"] if IS_OPEN_MPI else ["mpirun.openmpi", "--oversubscribe"]
LIBRARY = "Open MPI" if IS_OPEN_MPI else "MPICH"


@pytest.mark.skipif(not shutil.which(OTHER_MPIRUN[0]), reason=f"{OTHER_MPIRUN[0]} is not installed")
def test_the_other_mpis_launcher_is_refused_once(tmp_path):
    done = execute([*OTHER_MPIRUN, "-np", "3", PHOLD, "--end-time", "1", "--out", tmp_path / "out"])
    assert done.returncode == 2, done.stderr
    assert done.stderr.count("the launcher started 3 ranks, but MPI has not joined them") == 1
    assert f"This program uses {LIBRARY}" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("variables", "count"),
    [({"MV2_COMM_WORLD_RANK": "0", "MV2_COMM_WORLD_SIZE": "4"}, "4"), ({"PALS_RANKID": "1"}, "several")],
)
def test_so_are_launchers_that_are_only_pretended_here(variables, count):
    refused = run(PHOLD, SEQUENTIAL, "--end-time 1", env=variables, status=2)
    assert f"the launcher started {count} ranks" in refused.stderr
    assert not refused.report


def test_one_rank_runs_under_any_launcher():
    variables = {"MV2_COMM_WORLD_RANK": "0", "MV2_COMM_WORLD_SIZE": "1"}
    assert run(PHOLD, SEQUENTIAL, "--end-time 1", env=variables).report["outcome"] == "end-time"
