"""A closed terminal, a request for status, and a signal before the first event."""

import json
import os
import pty
import re
import subprocess
from signal import SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2

import pytest

from harness import ENVIRONMENT, IS_OPEN_MPI, RANKS, THREADS, TIMEOUT_S, Layout, await_true, program, script, start
from ranks import processes_of

SCENARIOS = program("scenarios")
WAIT = "--scenario wait"


def statuses(running):
    return re.findall(r"^scenarios: status: (.*)\n", running.read("stderr"), re.MULTILINE)


def ask_for_status(running, process, signal=SIGUSR2):
    before = len(statuses(running))
    os.kill(process, signal)
    running.await_condition(lambda: len(statuses(running)) > before, "a line of status")
    return statuses(running)[-1]


@pytest.mark.parametrize("layout", [THREADS, RANKS])
def test_a_hangup_ends_the_run_as_sigterm_does(layout):
    with start(SCENARIOS, layout, WAIT) as running:
        running.await_output("under way")
        os.kill(processes_of(running)[-1], SIGHUP)
        ended = running.finish(128 + SIGHUP)
    assert ended.stderr.count("interrupted by SIGHUP") == 1
    assert ended.report["outcome"] == "interrupted"
    assert ended.results["counted"] == ended.engine["committed"] > 0


@pytest.mark.parametrize("through", ["terminal", "pipe"])
def test_results_and_tables_are_whole_after_the_terminal_has_gone(through, tmp_path):
    screen, terminal = pty.openpty() if through == "terminal" else os.pipe()
    command = [*THREADS.command(SCENARIOS), *WAIT.split(), "--variant", "chatty", "--out", tmp_path]
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=ENVIRONMENT) as process:
        try:
            os.close(terminal)
            await_true(lambda: b"under way" in os.read(screen, 4096), "any text")
            # A terminal goes before its signal comes; the reader of a pipe is ended by the same signal.
            if through == "terminal":
                os.close(screen)
            process.send_signal(SIGHUP)
            if through == "pipe":
                os.close(screen)
            assert process.wait(TIMEOUT_S) == 128 + SIGHUP
        finally:
            process.kill()
    report = json.loads((tmp_path / "results.json").read_text())
    assert report["outcome"] == "interrupted"
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == 1 + report["engine"]["committed"]


def test_nohup_is_respected(tmp_path):
    with start(script(tmp_path / "nohup", f'exec nohup {SCENARIOS} "$@"'), THREADS, WAIT) as running:
        running.await_output("under way")
        running.process.send_signal(SIGHUP)
        ask_for_status(running, running.process.pid)
        running.process.send_signal(SIGTERM)
        running.finish(128 + SIGTERM)


@pytest.mark.parametrize("layout", [THREADS, Layout(3, 1)])
def test_each_request_for_status_gives_one_line(layout):
    with start(SCENARIOS, layout, WAIT) as running:
        running.await_output("under way")
        # mpirun passes these on to every rank.
        passed_on = (SIGUSR2, SIGUSR1) if IS_OPEN_MPI else (SIGUSR1,)
        for signal in passed_on:
            line = ask_for_status(running, running.process.pid, signal)
            assert re.fullmatch(r"time \d+.*; \d+ events committed in .*", line)
        ask_for_status(running, processes_of(running)[-1])
        os.kill(processes_of(running)[0], SIGTERM)
        assert running.finish(128 + SIGTERM).report["outcome"] == "interrupted"
        assert len(statuses(running)) == len(passed_on) + 1


@pytest.mark.parametrize(
    ("place", "status", "layout"),
    [
        ("build", "building the model", RANKS),
        ("constructor", "constructing the LPs", THREADS),
        ("finish", "finishing", THREADS),
    ],
)
def test_status_is_given_while_no_event_runs(place, status, layout):
    with start(SCENARIOS, layout, f"{WAIT} --place {place} --end-time 3") as running:
        running.await_output("waiting", "stderr")
        ask_for_status(running, processes_of(running)[0])
        (running.folder / "go").touch()
        assert running.finish().engine["committed"] == 12
        assert statuses(running) == [status]


@pytest.mark.parametrize(
    ("place", "signal", "layout"),
    [("build", SIGTERM, THREADS), ("build", SIGTERM, RANKS), ("constructor", SIGINT, THREADS)],
)
def test_a_signal_ends_a_start_that_never_would(place, signal, layout, tmp_path):
    (tmp_path / "results.json").write_text("earlier")
    with start(SCENARIOS, layout, f"{WAIT} --place {place} --out {tmp_path}") as running:
        running.await_output("waiting", "stderr")
        os.kill(processes_of(running)[0], signal)
        ended = running.finish(128 + signal, timeout=20)
    assert ended.stderr.count(f"interrupted by {signal.name} before the first event") == 1
    assert (tmp_path / "results.json").read_text() == "earlier"
