"""The results file, the tables, the summary and the progress line, and what happens when they cannot be written."""

import csv
import json
import math
import os
import pty
import resource
import select
import signal
import subprocess
import time

import pytest

from harness import ENVIRONMENT, KINDS, RANKS, SEQUENTIAL, THREADS, TIMEOUT_S, execute, program, run

MODEL = program("reports")
ENGINE_FIGURES = (
    "committed processed wall_seconds event_rate efficiency rollbacks rollback_frequency "
    "revoked_per_committed preempted_fraction peeks peek_hits ticks ipis_sent ipis_skipped abandoned suspended resumed "
    "faults_contained checkpoint_bytes migrations steals pages_moved bare_events lookahead recoveries recovery_seconds "
    "recovery_point_seconds peak_rss_bytes"
)


def launch(layout, *options, **how):
    return execute([*layout.command(MODEL), *options], **how)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("layout", KINDS)
def test_results_tables_and_summary(layout, tmp_path):
    out = tmp_path / "new" / "folder"
    done = run(MODEL, layout, ["--out", out, "--text", "x", "--seed", "7"], quiet=False)
    report = done.report
    assert sorted(contents(out)) == ["results.json", "rows.csv"]
    assert json.loads((out / "results.json").read_text()) == report

    assert " ".join(report) == (
        "format model version seed warmup parameters outcome end_time digest results warnings layout engine "
        "percentiles histograms series progress workers rollback_causes placement mechanisms"
    )
    assert report.items() >= {"format": 1, "model": "reports", "seed": 7, "outcome": "end-time", "end_time": 6}.items()
    assert report["results"] == {
        "ticks": 5,
        "huge": str(5 * 2**62),
        "times": {"count": 5, "mean": 3, "stddev": math.sqrt(2.5), "min": 1, "max": 5, "p50": 3, "p90": 5, "p99": 5},
        "unused": {"count": 0} | dict.fromkeys(["mean", "stddev", "min", "max", "p50", "p90", "p99"]),
    }
    assert " ".join(report["engine"]) == ENGINE_FIGURES
    assert " ".join(report["layout"]) == "ranks threads sync transport preempt interrupts checkpoint progress channels"
    assert report["layout"]["threads"] == (layout.threads or 1)
    assert report["layout"]["transport"] == ("mpi" if layout.ranks else "none")
    assert (report["layout"]["progress"] == "none") == (layout == SEQUENTIAL)

    rows = list(csv.reader((out / "rows.csv").read_text().splitlines()))
    assert rows[:3] == [["time", "note", "late"], ["1", '\'=a, "b"', "false"], ["2", '\'=a, "b"', "true"]]
    assert len(rows) == 6

    assert done.stdout.startswith("xxxxx\nreports ended at time 6 (seed 7)\n")
    assert done.stdout.endswith(f"digest   {report['digest']}\n")
    assert done.stderr == ""


def test_text_that_is_not_utf8_leaves_the_results_readable():
    assert run(MODEL, SEQUENTIAL, ["--text", os.fsdecode(b'\xff"')]).report["parameters"]["text"] == '\ufffd"'


def test_results_can_follow_the_models_text_on_standard_output(tmp_path):
    with (tmp_path / "log").open("w") as log:
        assert launch(SEQUENTIAL, "--quiet", "--text", "x", "--json", "/dev/stdout", stdout=log).returncode == 0
    text = (tmp_path / "log").read_text()
    assert (text[:5], json.loads(text[5:])["results"]["ticks"]) == ("xxxxx", 5)


@pytest.mark.parametrize("layout", KINDS)
def test_a_failed_run_reports_what_committed(layout, tmp_path):
    failed = run(MODEL, layout, ["--fail-at", "3", "--out", tmp_path], status=1, quiet=False)
    assert (failed.report["outcome"], failed.results["ticks"], failed.stdout) == ("failed", 2, "")
    assert failed.stderr.count("the spring snapped") == 1
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == 3


@pytest.mark.parametrize("layout", KINDS)
def test_a_refused_run_harms_no_earlier_results(layout, tmp_path):
    run(MODEL, SEQUENTIAL, ["--out", tmp_path])
    earlier = contents(tmp_path)
    assert "the clock is broken" in run(MODEL, layout, ["--refuse", "--out", tmp_path], status=2).stderr
    assert contents(tmp_path) == earlier


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--json absent/r.json", "cannot write absent/r.json: No such file or directory"),
        ("--json .", "cannot write .: Is a directory"),
        ("--out file", "cannot make the folder file: Not a directory"),
        ("--out . --json rows.csv", "rows.csv is the file of the table 'rows'"),
    ],
)
def test_output_paths_are_checked_before_the_run(tmp_path, options, message):
    (tmp_path / "file").touch()
    refused = launch(SEQUENTIAL, "--text", "x", *options.split(), cwd=tmp_path)
    assert (refused.returncode, refused.stdout, refused.stderr) == (2, "", f"reports: {message}\n")
    assert list(contents(tmp_path)) == ["file"]


@pytest.mark.parametrize("layout", [SEQUENTIAL, THREADS])
@pytest.mark.parametrize("end_time", ["6", "inf"])
def test_a_closed_pipe_ends_the_run_with_its_cause(layout, end_time, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    failed = launch(layout, "--text", "x", "--end-time", end_time, "--json", tmp_path / "r", stdout=writer)
    os.close(writer)
    assert (failed.returncode, failed.stderr) == (3, "reports: cannot write to standard output: Broken pipe\n")
    assert json.loads((tmp_path / "r").read_text())["outcome"] == "failed"


def test_a_closed_standard_output_does_not_leak_into_a_table(tmp_path):
    failed = launch(SEQUENTIAL, "--text", "stray", "--out", tmp_path, preexec_fn=lambda: os.close(1))
    assert (failed.returncode, failed.stderr) == (3, "reports: cannot write to standard output: Bad file descriptor\n")
    assert "stray" not in (tmp_path / "rows.csv").read_text()


def file_size_limit(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("layout", [SEQUENTIAL, THREADS])
def test_a_table_that_cannot_grow_ends_the_run_with_its_cause(layout, tmp_path):
    failed = launch(layout, "--end-time", "inf", "--out", tmp_path, preexec_fn=file_size_limit(300_000))
    assert (failed.returncode, failed.stderr) == (3, f"reports: cannot write {tmp_path}/rows.csv: File too large\n")
    assert json.loads((tmp_path / "results.json").read_text())["outcome"] == "failed"
    assert (tmp_path / "rows.csv").read_text().endswith("true\n")


def test_results_that_do_not_fit_leave_the_earlier_file_whole(tmp_path):
    (tmp_path / "r").write_text("earlier")
    failed = launch(SEQUENTIAL, "--json", tmp_path / "r", preexec_fn=file_size_limit(100))
    assert (failed.returncode, failed.stderr) == (3, f"reports: cannot write {tmp_path}/r: File too large\n")
    assert contents(tmp_path) == {"r": b"earlier"}
    assert "digest" in failed.stdout


def test_a_second_interrupt_ends_a_run_that_cannot_write():
    command = [*SEQUENTIAL.command(MODEL), "--end-time", "inf", "--text", "x" * 100_000]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        # The first event's text is more than the pipe holds, so from here on the run is stuck in a write.
        assert select.select([process.stdout], [], [], TIMEOUT_S)[0]
        deadline = time.monotonic() + TIMEOUT_S
        first = time.monotonic()
        while process.poll() is None and time.monotonic() < deadline:
            process.send_signal(signal.SIGINT)
            time.sleep(0.05)
        process.kill()
        assert process.wait() == -signal.SIGINT
        assert time.monotonic() - first >= 1


def watch(layout, options, until):
    """All that a terminal is sent by an endless run, which is ended once `until` holds for what came so far."""
    screen, terminal = pty.openpty()
    command = [*layout.command(MODEL), "--end-time", "1e15", *options]
    environment = ENVIRONMENT | {"TERM": "xterm"}
    sent = b""
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=terminal, stderr=terminal, env=environment
    ) as process:
        os.close(terminal)
        deadline = time.monotonic() + TIMEOUT_S
        ending = False
        try:
            while select.select([screen], [], [], TIMEOUT_S)[0]:
                sent += os.read(screen, 1 << 16)
                if not ending and (until(sent) or time.monotonic() > deadline):
                    process.terminate()
                    ending = True
        except OSError:
            pass  # The last writer has closed the terminal.
        finally:
            process.kill()
            os.close(screen)
    return sent.decode()


def shown(sent):
    """The lines left on the screen, given that the progress line always clears to its end."""
    return [line.rstrip("\r").rpartition("\r")[2].replace("\033[K", "") for line in sent.split("\n")]


@pytest.mark.parametrize("layout", [SEQUENTIAL, pytest.param(RANKS, marks=pytest.mark.open_mpi)])
def test_a_terminal_shows_progress(layout):
    assert "% efficient, " in watch(layout, [], lambda sent: b" left" in sent)


def test_the_progress_line_leaves_no_trace_among_the_models_lines():
    sent = watch(THREADS, ["--text", "tick\n"], lambda sent: sent.count(b"\rtime ") > 2)
    lines = shown(sent)
    summary = next(index for index, line in enumerate(lines) if line.startswith("reports was interrupted"))
    assert "\rtime " in sent
    assert set(lines[:summary]) == {"tick"}
