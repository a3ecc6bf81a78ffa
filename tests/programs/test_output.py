"""Text, tables and statistics: once, in event order, and as the events commit."""

import csv
import os
import subprocess

import pytest

from harness import ENVIRONMENT, KINDS, RANKS, SEQUENTIAL, THREADS, Layout, agree, await_true, program, run, start

SCENARIOS, QUEUE = program("scenarios"), program("queue")


def test_printf_puts_and_cout_act_as_print():
    options = "--scenario print --end-time 200 --load-sharing off"
    printed = run(SCENARIOS, SEQUENTIAL, options).stdout
    runs = agree(SCENARIOS, KINDS, f"{options} --variant libraries", printed)
    assert len(printed.splitlines()) > 3 * runs[0].engine["committed"] > 3000
    assert any(each.engine["rollbacks"] for each in runs)


def test_a_long_printf_takes_no_letter_from_another_thread():
    # Without the stream's lock, over half of these runs go wrong.
    options = "--scenario print --end-time 200 --load-sharing off --variant libraries"
    agree(SCENARIOS, [SEQUENTIAL, *[THREADS] * 30], options)


@pytest.mark.parametrize("layout", KINDS)
def test_output_appears_while_the_run_goes_on(layout):
    with start(SCENARIOS, layout, "--scenario metronome") as running:
        running.await_output("5 beats at 3\n", timeout=30)


@pytest.mark.parametrize("layout", KINDS)
def test_a_full_pipe_does_not_hold_up_gvt(layout, tmp_path):
    # Rank 0 writes straight to the pipe, which a launcher would otherwise read on its behalf.
    pipe, errors = tmp_path / "pipe", tmp_path / "errors"
    os.mkfifo(pipe)
    mode = layout.command(SCENARIOS)[len(layout.launcher()) :]
    options = ["--scenario", "orator", "--lps", "2", "--size", "500000", "--load-sharing", "off", "--quiet"]
    command = [*layout.launcher(), "sh", "-c", 'exec "$@" >"$0"', pipe, *mode, *options]
    with errors.open("w") as stderr, subprocess.Popen(command, stderr=stderr, env=ENVIRONMENT) as process:
        with pipe.open("rb") as unread:
            # No worker may lead GVT by this many events.
            await_true(lambda: errors.read_text().count("is done") == 2, "the last events", timeout=30)
            assert len(unread.read()) == 1_000_000
        assert process.wait(30) == 0


@pytest.mark.parametrize("layout", KINDS)
def test_warm_up_holds_back_statistics_alone(layout, tmp_path):
    done = run(SCENARIOS, layout, f"--scenario diary --lps 3 --warmup 4 --end-time 10 --out {tmp_path}")
    calls = [(lp, time) for time in range(11) for lp in range(3)]
    assert done.stdout == "".join(f"{lp} at {time}\n" for lp, time in calls)

    with (tmp_path / "rows.csv").open(newline="") as file:
        rows = [(int(row["who"]), float(row["when"]), row["what"]) for row in csv.DictReader(file)]
    assert rows == [(lp, time, {0: "born", 10: "done"}.get(time, 'said "yes, well"\nand left')) for lp, time in calls]

    observed = done.results["observed"]
    assert done.results["counted"] == observed["count"] == 3 * 7
    assert (observed["min"], observed["mean"], observed["max"]) == (4, 7, 10)
    assert observed["stddev"] == pytest.approx((3 * 28 / 20) ** 0.5, rel=1e-12)


def test_constructors_and_finish_count_without_a_warm_up():
    first = agree(SCENARIOS, KINDS, "--scenario diary --lps 3 --end-time 10")[0]
    assert (first.results["counted"], first.engine["committed"]) == (3 * 11, 3 * 9)


def test_sums_are_exact():
    first = agree(SCENARIOS, [*KINDS, Layout(threads=3)], "--scenario sums --lps 3 --end-time 1000")[0]
    assert (first.results["observed"]["mean"], first.results["counted"]) == (1, 1000)


def test_an_empty_tally_has_nulls():
    observed = run(SCENARIOS, THREADS, "--scenario nothing").results["observed"]
    assert observed == {"count": 0} | dict.fromkeys(["mean", "stddev", "min", "max", "p50", "p90", "p99"])


def test_a_table_is_the_same_on_every_layout(tmp_path):
    runs = [run(QUEUE, layout, f"--out {tmp_path / str(layout)}") for layout in (SEQUENTIAL, Layout(3, 2))]
    (table,) = {file.read_text() for file in tmp_path.glob("*/jobs.csv")}
    assert runs[0].answer == runs[1].answer
    assert table.count(",served") == runs[0].results["wait"]["count"] > 80_000


def test_seed_and_warm_up_change_the_results():
    whole, late, reseeded = (run(QUEUE, THREADS, options) for options in ("", "--warmup 250", "--seed 2"))
    assert late.results["wait"]["count"] == pytest.approx(whole.results["wait"]["count"] / 2, rel=0.05)
    assert late.report["digest"] == whole.report["digest"] != reseeded.report["digest"]
    assert reseeded.results != whole.results


def test_the_queueing_network_has_its_known_mean_wait():
    first = agree(QUEUE, [SEQUENTIAL, THREADS, RANKS], "--warmup 100 --end-time 10000")[0]
    assert first.results["wait"]["mean"] == pytest.approx(1.241, rel=0.015)
