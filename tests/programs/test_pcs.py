"""tw-pcs against queueing theory and its own books."""

import csv

import pytest

from harness import KINDS, RANKS, SEQUENTIAL, THREADS, Layout, agree, program, run

PCS = program("tw-pcs")
COUNTERS = ["calls", "blocked", "handoffs", "dropped", "completed"]
CROWDED = "--cells 23 --cells-per-lp 3 --channels 10 --utilization 0.9 --residence 60,inf"


def run_with_table(folder, options, layout=SEQUENTIAL):
    results = run(PCS, layout, f"{options} --out {folder}").results
    with (folder / "cells.csv").open() as file:
        return results, [{name: int(value) for name, value in row.items()} for row in csv.DictReader(file)]


def erlang_b(channels, load):
    blocking = 1.0
    for n in range(1, channels + 1):
        blocking = load * blocking / (n + load * blocking)
    return blocking


def test_one_answer_on_every_layout():
    results = agree(PCS, [*KINDS, Layout(8, 1), Layout(8, 1).with_defaults()], f"{CROWDED} --end-time 3000")[0].results
    assert all(results[name] > 0 for name in COUNTERS)


@pytest.mark.parametrize(
    ("preset", "end_time", "cells", "channels", "duration", "residence"),
    [
        ("myrinet", 60, 200, 100, 120, [180, 1800]),
        ("myrinet-long", 60, 50, 100, 120, [180, 1800]),
        ("time-sharing", 0.5, 1024, 1000, 120, [300]),
        ("ipi", 10, 48, 1000, 300, [120]),
    ],
)
def test_presets(preset, end_time, cells, channels, duration, residence):
    first = agree(PCS, [SEQUENTIAL, THREADS], f"--preset {preset} --utilization 0.25 --end-time {end_time}")[0]
    used = [first.report["parameters"][name] for name in ("cells", "channels", "call-duration", "residence")]
    assert used == [cells, channels, duration, residence]
    assert first.results["calls"] == pytest.approx(cells * 0.25 * channels / duration * end_time, rel=0.15)


@pytest.mark.slow
def test_the_control_program_preempts_hundreds_of_long_events():
    _, done = agree(PCS, [SEQUENTIAL, RANKS], "--preset myrinet-long --preempt poll")
    assert done.engine["peek_hits"] >= 200
    assert done.engine["abandoned"] >= 200
    assert done.mechanisms["preempt"]["poll"] >= 200
    assert done.results["outages"] / done.results["sinr_db"]["count"] == pytest.approx(0.05, rel=0.1)


def test_blocking_is_erlang_b():
    options = "--cells 64 --channels 10 --utilization 0.8 --residence inf --end-time 100000"
    results = run(PCS, SEQUENTIAL, options).results
    assert results["blocked"] / results["calls"] == pytest.approx(erlang_b(10, 8), rel=0.03)
    assert results["handoffs"] == 0


def test_hand_offs_follow_the_residence_times():
    options = "--cells 50 --channels 40 --utilization 0.1 --residence 60,240,inf --end-time 60000"
    results = run(PCS, SEQUENTIAL, options).results
    assert results["handoffs"] / results["calls"] == pytest.approx((120 / 60 + 120 / 240) / 3, rel=0.02)
    assert results["blocked"] == results["dropped"] == 0


def test_calls_are_conserved(tmp_path):
    _, start = run_with_table(tmp_path / "start", f"{CROWDED} --end-time 1e-9")
    results, end = run_with_table(tmp_path / "end", f"{CROWDED} --end-time 5000", THREADS)
    gained = sum(cell["busy"] for cell in end) - sum(cell["busy"] for cell in start)
    assert results["calls"] == results["blocked"] + results["dropped"] + results["completed"] + gained


def test_the_table_adds_up_to_the_results_after_a_warm_up(tmp_path):
    results, cells = run_with_table(tmp_path, f"{CROWDED} --warmup 1000 --end-time 2000")
    assert [cell["cell"] for cell in cells] == list(range(23))
    assert [sum(cell[name] for cell in cells) for name in COUNTERS] == [results[name] for name in COUNTERS]


def test_full_cells_start_at_the_carried_load(tmp_path):
    _, cells = run_with_table(tmp_path, "--cells 4000 --channels 10 --utilization 1.5 --residence inf --end-time 1e-9")
    assert sum(cell["busy"] for cell in cells) / 4000 == pytest.approx(15 * (1 - erlang_b(10, 15)), rel=0.015)


def test_a_corner_starts_as_empty_as_it_stays(tmp_path):
    # Of 2 x 2 hexagons, 0 and 3 have two neighbours and the others three. With calls that move on with chance 3/4,
    # a corner's share x of the offered load solves x = 1/4 + 3/4 * 2 * (2 - x) / 3.
    options = "--cells 4 --channels 40000 --utilization 0.5 --call-duration 120 --residence 40 --end-time 1e-9"
    _, cells = run_with_table(tmp_path, options)
    assert [cell["busy"] / 20000 for cell in cells] == pytest.approx([5 / 6, 7 / 6, 7 / 6, 5 / 6], rel=0.025)


def test_power_control_meets_the_outage_target_under_any_load():
    power = []
    for utilization in (0.02, 0.8):
        options = f"--cells 20 --utilization {utilization} --end-time {3000 / utilization}"
        results = run(PCS, SEQUENTIAL, options).results
        assert results["outages"] / results["sinr_db"]["count"] == pytest.approx(0.05, rel=0.06)
        power.append(results["power_mw"]["mean"])
    assert power[1] > 1.1 * power[0]


def test_periodic_power_updates_lower_the_interference():
    options = "--cells 20 --utilization 0.8 --end-time 2000 --fading-period"
    often, never = (run(PCS, SEQUENTIAL, f"{options} {period}").results["power_mw"]["mean"] for period in (2, "inf"))
    assert often < 0.9 * never


@pytest.mark.parametrize(
    "options", ["--cells 1", "--cells 2", "--cells 3 --utilization 0", "--cells 3 --fading-period inf"]
)
def test_the_smallest_cases_run(options):
    results = run(PCS, THREADS, f"{options} --end-time 500").results
    assert (results["calls"] > 0) == ("--utilization 0" not in options)
    assert (results["handoffs"] > 0) == (options in ("--cells 2", "--cells 3 --fading-period inf"))


@pytest.mark.parametrize(
    "options",
    ["--cells 0", "--channels 0", "--utilization -1", "--call-duration inf", "--residence 180,0", "--preset other"],
)
def test_a_bad_option_is_named(options):
    assert options.split()[0] in run(PCS, SEQUENTIAL, options, status=2).stderr
