"""Every batch script gives the sequential answer on two nodes that are joined by TCP."""

import csv
import functools
import os
from pathlib import Path
from signal import SIGSTOP

import pytest
from slurm import call, submit

from harness import ROOT, SEQUENTIAL, await_true, execute, program, run, script
from ranks import ranks_in

pytestmark = pytest.mark.skipif("TW_TWO_NODES" not in os.environ, reason="runs only inside cluster/two-nodes")
slow = pytest.mark.slow
PCS = program("tw-pcs")
# Both nodes share the host's cores, so with load sharing a run might fold onto one of them.
SHORT = "--cells 64 --end-time 100 --load-sharing off"
LONG = "--cells 64 --end-time 15000 --load-sharing off"


@functools.cache
def digest(options):
    return run(PCS, SEQUENTIAL, options).report["digest"]


def data_link_bytes():
    return int(Path("/sys/class/net/data0/statistics/tx_bytes").read_text())


@pytest.mark.parametrize("transport", ["mpi", pytest.param("ucx", marks=slow), pytest.param("ofi", marks=slow)])
def test_a_rank_for_each_node(tmp_path, transport):
    before = data_link_bytes()
    with submit("numa.sbatch", tmp_path, model=PCS, options=f"({SHORT})", transport=transport) as job:
        job.complete()
    results = job.results(f"run-{job.id}/results.json")
    assert results["digest"] == digest(SHORT)
    assert results["layout"]["transport"] == transport
    assert results["layout"]["ranks"] == 2
    assert data_link_bytes() - before > 20_000


def test_a_site_with_only_pmi2_gets_it(tmp_path):
    script(tmp_path / "srun", '[ "$1" = --mpi=list ] && echo "srun: pmi2" >&2 || echo "$@"')
    site = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "SLURM_JOB_ID": "1"}
    for name in ("numa", "long-run"):
        assert execute(["bash", ROOT / f"cluster/{name}.sbatch"], env=site).stdout.startswith("--mpi=pmi2 ")


def test_replications(tmp_path):
    with submit("replications.sbatch", tmp_path, "--array=1-3", model=PCS, options=f"({SHORT})") as job:
        job.complete()
    digests = [job.results(f"replications-{job.id}/seed-{seed}/results.json")["digest"] for seed in (1, 2, 3)]
    assert digests == [digest(f"{SHORT} --seed {seed}") for seed in (1, 2, 3)]
    assert len(set(digests)) == 3


@slow
def test_a_scaling_study(tmp_path):
    with submit("scaling.sbatch", tmp_path, scale=program("tw-scale"), model=PCS, options=f"({SHORT})") as job:
        job.complete()
    rows = list(csv.DictReader((tmp_path / f"scaling-{job.id}/scaling.csv").read_text().splitlines()))
    assert [(row["run"], row["ranks"]) for row in rows] == [("sequential", "1"), ("step-1", "2"), ("step-2", "4")]
    assert {row["digest"] for row in rows} == {digest(SHORT)}


@slow
def test_a_long_run_is_requeued_before_its_time_limit(tmp_path):
    edits = {"model": PCS, "options": f"({LONG})", "snapshot_every_seconds": "0.05"}
    with submit("long-run.sbatch", tmp_path, **edits) as job:
        await_true((tmp_path / f"run-{job.id}/snapshot/snapshot.json").exists, "a snapshot")
        # SLURM looks at time limits only twice a minute, so the run is held still. The warning comes with a SIGCONT.
        pids = ranks_in(tmp_path).values()
        assert len(pids) == 2
        for pid in pids:
            os.kill(pid, SIGSTOP)
        call("scontrol", "update", f"JobId={job.id}", "TimeLimit=4")
        await_true(lambda: "requeueing" in job.output(), "the job being requeued")
        call("scontrol", "update", f"JobId={job.id}", "TimeLimit=60")
        job.complete()
        assert job.field("Restarts") == ["1"]
    results = job.results(f"run-{job.id}/results.json")
    assert results["digest"] == digest(LONG)
    engine = results["engine"]
    committed_after_resuming = round(engine["event_rate"] * engine["wall_seconds"])
    assert 0 < committed_after_resuming < engine["committed"]


@slow
def test_a_long_run_that_fails_is_not_requeued(tmp_path):
    with submit("long-run.sbatch", tmp_path, model=PCS, options="(--no-such-option)") as job:
        await_true(job.has_ended, "the job ending")
        assert (job.field("ExitCode"), job.field("Restarts")) == (["2:0"], ["0"])
