"""Events run bare within a lookahead that nobody declared, and no wrong guess shows.

Whether a run is within a window at a given moment depends on real time. So tests/simulated/safe_window_test.cpp counts
the recoveries, and these cases show that real threads, signals and MPI give the sequential answer around them.
"""

import functools
import os
import signal

import pytest

from harness import RANKS, SEQUENTIAL, THREADS, Layout, program, run, start
from ranks import processes_of

SURPRISES = program("surprises")
# On threads too, so that the two LPs of a doomed event have different workers.
FIXED = "--load-sharing off"
SLOW_LAYOUTS = [pytest.param(each, marks=pytest.mark.slow) for each in (RANKS, Layout(3, 2))]
every_layout = pytest.mark.parametrize("layout", [THREADS, RANKS, SLOW_LAYOUTS[1]], ids=str)


@functools.cache
def sequential(options, status=0):
    return run(SURPRISES, SEQUENTIAL, options, status=status)


def like_sequential(layout, options, status=0):
    done = run(SURPRISES, layout, options if layout.ranks else f"{options} {FIXED}", status=status)
    reference = sequential(options, status)
    assert done.stdout == reference.stdout != "", done.command
    assert done.answer == reference.answer, done.command
    return done


@every_layout
def test_the_lookahead_is_learned(layout):
    done = like_sequential(layout, "")
    assert done.engine["bare_events"] > 0
    assert 1 <= done.engine["lookahead"] + 1e-9 < 1.01
    assert (done.engine["recoveries"], done.engine["recovery_seconds"]) == (0, 0)


def test_the_summary_says_what_ran_bare():
    assert "  windows  lookahead 1, " in run(SURPRISES, THREADS, FIXED, quiet=False).stdout


@pytest.mark.parametrize(
    "option", ["--safe-window off", "--checkpoint-interval 4", "--checkpoint full", "--preempt poll"]
)
def test_some_options_keep_every_event_logged(option):
    assert like_sequential(THREADS, f"--end-time 500 {option}").engine["bare_events"] == 0


@pytest.mark.parametrize("layout", [THREADS, *SLOW_LAYOUTS], ids=str)
@pytest.mark.parametrize(
    "surprise",
    ["shrink", "halve --at 300", "zero", "stop", "doomed-stop", "doomed-fault", "doomed-loop"],
)
def test_a_wrong_guess_is_invisible(layout, surprise):
    done = like_sequential(layout, f"--surprise {surprise}")
    assert done.engine["bare_events"] > 0
    assert done.stderr == ""


@every_layout
def test_a_fault_ends_the_run_as_it_does_sequentially(layout):
    done = like_sequential(layout, "--surprise fault", status=1)
    assert sequential("--surprise fault", 1).stderr.strip() in done.stderr


@every_layout
def test_only_a_real_shortage_of_memory_ends_the_run(layout):
    like_sequential(layout, "--surprise doomed-memory --memory-limit 128M")
    options = "--surprise memory --memory-limit 128M"
    failed = run(SURPRISES, layout, options, status=3)
    assert failed.stdout == sequential(options, 3).stdout


@pytest.mark.parametrize("layout", [THREADS, SLOW_LAYOUTS[0]], ids=str)
def test_a_signal_ends_an_endless_loop_with_all_earlier_text(layout):
    before_the_loop = sequential("--surprise fault", 1).stdout
    with start(SURPRISES, layout, "--surprise loop" if layout.ranks else f"--surprise loop {FIXED}") as running:
        running.await_output(before_the_loop)
        os.kill(processes_of(running)[-1], signal.SIGTERM)
        assert running.finish(128 + signal.SIGTERM).stdout == before_the_loop


@every_layout
def test_a_snapshot_among_bare_events_resumes_with_the_sequential_answer(layout, tmp_path):
    options = "--surprise halve --at 1500 --end-time 10000"
    reference = sequential(options)
    with start(SURPRISES, layout, f"{options} --snapshot {tmp_path}") as running:
        running.await_output(reference.stdout[: len(reference.stdout) // 20])
        os.kill(processes_of(running)[-1], signal.SIGUSR1)
        saved = running.finish(75)
    resumed = run(SURPRISES, THREADS, f"{options} --resume {tmp_path}")
    assert saved.stdout + resumed.stdout == reference.stdout
    assert resumed.answer == reference.answer
    assert resumed.engine["bare_events"] > 0
