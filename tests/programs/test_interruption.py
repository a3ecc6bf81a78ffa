"""SIGINT and SIGTERM end a run at once, with the results committed so far."""

import os
from signal import SIGINT, SIGTERM

import pytest

from harness import RANKS, SEQUENTIAL, THREADS, program, run, start
from ranks import processes_of

SCENARIOS = program("scenarios")
BEATS = "".join(f"{lp} beats at {time}\n" for time in (1, 2, 3) for lp in range(6))


def assert_partial_results(ended):
    assert ended.report["outcome"] == "interrupted"
    assert ended.results["counted"] == ended.engine["committed"]
    assert ended.stdout == "".join(BEATS.splitlines(keepends=True)[: ended.engine["committed"]])


def await_variant(running, variant):
    if variant == "stuck":
        running.await_output("stuck\n", "stderr")
    else:
        running.await_output(BEATS)


@pytest.mark.parametrize("layout", [SEQUENTIAL, THREADS])
@pytest.mark.parametrize("variant", ["beating", "stuck"])
@pytest.mark.parametrize("signal", [SIGINT, SIGTERM])
def test_a_signal_to_the_program(layout, variant, signal):
    with start(SCENARIOS, layout, f"--scenario metronome --variant {variant}") as running:
        await_variant(running, variant)
        running.process.send_signal(signal)
        assert_partial_results(running.finish(status=128 + signal, timeout=20))


@pytest.mark.parametrize("variant", ["beating", pytest.param("stuck", marks=pytest.mark.slow)])
def test_a_signal_to_one_rank_counts_for_all(variant):
    with start(SCENARIOS, RANKS, f"--scenario metronome --variant {variant}") as running:
        await_variant(running, variant)
        os.kill(processes_of(running)[-1], SIGTERM)
        assert_partial_results(running.finish(status=128 + SIGTERM, timeout=20))


@pytest.mark.parametrize(
    ("signal", "variant"), [(SIGINT, "stuck"), pytest.param(SIGTERM, "beating", marks=pytest.mark.slow)]
)
@pytest.mark.open_mpi
def test_a_signal_to_the_launcher(signal, variant):
    with start(SCENARIOS, RANKS, f"--scenario metronome --variant {variant}") as running:
        await_variant(running, variant)
        running.await_output(BEATS)
        running.process.send_signal(signal)
        # The status is mpirun's own.
        assert_partial_results(running.finish(status=range(1, 256), timeout=20))


@pytest.mark.open_mpi
def test_mpi_is_started_only_under_a_launcher():
    broken_mpi = {"OMPI_MCA_pml": "absent", "SLURM_PROCID": "0"}
    assert run(SCENARIOS, THREADS, "--scenario groups", env=broken_mpi).stderr == ""
    # Open MPI does not always deliver its own explanation, so the same run without the setting shows the cause.
    assert run(SCENARIOS, RANKS, "--scenario groups").report["layout"]["ranks"] == RANKS.ranks
    assert run(SCENARIOS, RANKS, "--scenario groups", env=broken_mpi, status=range(1, 256)).stdout == ""
