"""A rank that dies or falls silent ends the job with one message. One that is merely busy does not."""

import os
import time
from contextlib import contextmanager
from pathlib import Path
from signal import SIGCONT, SIGKILL, SIGSTOP

import pytest

from harness import IS_OPEN_MPI, RANKS, SEQUENTIAL, Layout, program, run, script, start
from ranks import NETWORK_MESSAGE, await_no_ranks, ranks_in

slow = pytest.mark.slow
GATED = program("gated")
TIMEOUT_S = 3
IMPATIENT = {"TW_PEER_TIMEOUT": str(TIMEOUT_S)}
# The manual's bound on a failed job.
BOUND_S = TIMEOUT_S + 20


@contextmanager
def held_run(options="", env=IMPATIENT):
    with start(GATED, Layout(4, 1), f"--gate open {options}", env=env) as running:
        running.await_output("running")
        yield running
        await_no_ranks(running.folder)


def wrapped(folder, line):
    """The model, behind a line of shell that each rank runs first."""
    return script(folder / "wrapper", f'{line}\nexec {GATED} "$@"')


@pytest.mark.parametrize(
    ("transport", "rank"), [("mpi", 2), *(pytest.param(*case, marks=slow) for case in [("ucx", 0), ("ofi", 1)])]
)
def test_a_killed_rank(transport, rank):
    with held_run(f"--transport {transport}") as running:
        pids = ranks_in(running.folder)
        os.kill(pids[rank], SIGKILL)
        ended = running.finish(status=128 + SIGKILL if IS_OPEN_MPI else SIGKILL, timeout=BOUND_S)
    report = f"process rank {rank} with PID" if IS_OPEN_MPI else "BAD TERMINATION"
    assert (ended.stdout + ended.stderr).count(report) == 1
    assert not NETWORK_MESSAGE.search(ended.stderr)
    assert not [file for pid in pids.values() for file in Path("/dev/shm").glob(f"{pid}:*")]


@pytest.mark.parametrize("rank", [2, pytest.param(0, marks=slow)])
def test_a_frozen_rank(rank):
    with held_run() as running:
        os.kill(ranks_in(running.folder)[rank], SIGSTOP)
        ended = running.finish(status=3, timeout=BOUND_S)
    (message,) = NETWORK_MESSAGE.findall(ended.stderr)
    assert message.startswith(f"rank {rank} has not answered")


@slow
@pytest.mark.parametrize(
    ("frozen", "seconds", "timeout_s"), [([2], 2, 9), ([0, 1, 2, 3], TIMEOUT_S + 2, TIMEOUT_S)], ids=["briefly", "all"]
)
def test_ranks_that_wake_again_change_nothing(frozen, seconds, timeout_s):
    with held_run(env={"TW_PEER_TIMEOUT": str(timeout_s)}) as running:
        pids = ranks_in(running.folder)
        for rank in frozen:
            os.kill(pids[rank], SIGSTOP)
        (running.folder / "open").touch()
        time.sleep(seconds)
        for rank in frozen:
            os.kill(pids[rank], SIGCONT)
        done = running.finish()
    assert done.answer == run(GATED, SEQUENTIAL).answer
    assert done.stderr == ""


@slow
def test_a_long_constructor_is_no_failure():
    done = run(GATED, Layout(3, 1), f"--construct-seconds {TIMEOUT_S + 2}", env=IMPATIENT)
    assert done.answer == run(GATED, SEQUENTIAL).answer


@slow
def test_blocked_output_is_no_failure(tmp_path):
    pipe, size = tmp_path / "pipe", 1_000_000
    os.mkfifo(pipe)
    wrapper = wrapped(tmp_path, f'[ "$PMIX_RANK$PMI_RANK" = 0 ] && exec >{pipe}')
    with start(wrapper, RANKS, f"--print-bytes {size}", env=IMPATIENT) as running, pipe.open() as output:
        assert output.readline() == "running\n"
        time.sleep(TIMEOUT_S + 2)
        assert len(output.read()) == size
        assert running.finish().stderr == ""


def test_one_rank_cannot_read_its_input(tmp_path):
    (tmp_path / "map").touch()
    wrapper = wrapped(tmp_path, f'[ "$PMIX_RANK$PMI_RANK" = 2 ] || cd {tmp_path}')
    with start(wrapper, Layout(4, 1), "--input map") as running:
        assert running.finish(status=2, timeout=BOUND_S).stderr.count("cannot read map") == 1
        await_no_ranks(running.folder)
    await_no_ranks(tmp_path)


@pytest.mark.parametrize("value", ["soon", *(pytest.param(value, marks=slow) for value in ["1", "-5", "9" * 12])])
def test_a_bad_timeout_is_refused_once(value):
    refused = run(GATED, Layout(3, 1), status=2, env={"TW_PEER_TIMEOUT": value})
    assert refused.stderr.count(f"TW_PEER_TIMEOUT is '{value}'") == 1
