"""Whole runs under a storm of interrupts, and tw-calibrate."""

import re
import signal

import pytest

from harness import IS_X86, RANKS, SEQUENTIAL, THREADS, agree, execute, program, run

HAZARDS = program("hazards")
STORM = "--preempt ipi --tick-us 20 --tick-alpha -1 --load-sharing off"
# Each makes a victim's event last about a hundred microseconds.
CALLS = {
    "qsort_callback": 2,
    "stdio_callback": 100,
    "static_initialiser": 20,
    "once": 100,
    "unwinding": 20,
    "catch_block": 15,
    "mutexes": 80,
    "nested_signal": 20,
    "libm": 60,
    "memory_functions": 200,
    "shared_templates": 50,
}


def storm(hazard, layout, end_time):
    options = f"--hazard {hazard} --calls {CALLS[hazard]} --end-time {end_time}"
    reference = run(HAZARDS, SEQUENTIAL, options)
    (stormy,) = agree(HAZARDS, [layout], f"{options} {STORM}", reference.stdout)
    assert stormy.answer == reference.answer
    assert stormy.engine["abandoned"] > 0
    assert stormy.engine["ticks"] > 0
    return stormy.engine


@pytest.mark.parametrize("layout", [THREADS, pytest.param(RANKS, marks=pytest.mark.slow)])
@pytest.mark.parametrize("hazard", CALLS)
def test_a_storm_changes_nothing(hazard, layout):
    storm(hazard, layout, 40)


@pytest.mark.slow
@pytest.mark.parametrize("hazard", ["catch_block", "shared_templates"])
def test_memory_stays_flat(hazard):
    short, long = (storm(hazard, THREADS, end_time) for end_time in (50, 500))
    assert long["abandoned"] > short["abandoned"]
    assert long["peak_rss_bytes"] < short["peak_rss_bytes"] + (2 << 20)


@pytest.mark.parametrize("layout", [SEQUENTIAL, THREADS])
def test_a_fault_in_the_engine_is_not_swallowed(layout):
    run(HAZARDS, layout, "--engine-fault-at 5", status=-(signal.SIGILL if IS_X86 else signal.SIGTRAP))


@pytest.mark.slow
def test_a_long_certain_event_draws_one_warning():
    (warning,) = run(HAZARDS, THREADS, "--stall-seconds 21").stderr.splitlines()
    for name in ("LP 0", "Prodder", "Stall", "2.75"):
        assert name in warning


def calibrate(*options):
    return execute([program("tw-calibrate"), *options])


def test_a_model_takes_the_settings_of_tw_calibrate(tmp_path):
    done = calibrate("--interrupts", "signal", "--rounds", "1")
    assert done.returncode == 0
    settings = dict(re.findall(r"^([\w-]+) = ([\d.]+)$", done.stdout, re.MULTILINE))
    assert list(settings) == ["tick-us", "ipi-latency-us"]
    assert settings["tick-us"] in re.findall(r"^# +(\d+) +-?[\d.]+$", done.stdout, re.MULTILINE)
    # However busy this host is, neither preempts less than the engine's own figure for signals.
    assert 0 < float(settings["ipi-latency-us"]) <= 6
    assert float(settings["tick-us"]) <= 500
    (tmp_path / "host.conf").write_text(done.stdout)
    run(HAZARDS, THREADS, ["--config", tmp_path / "host.conf", "--end-time", "3"])


@pytest.mark.parametrize(("flag", "value"), [("--interrupts", "nmi"), ("--rounds", "0"), ("--overhead-percent", "nan")])
def test_tw_calibrate_names_a_bad_option(flag, value):
    done = calibrate(flag, value)
    assert (done.returncode, done.stdout) == (2, "")
    assert flag in done.stderr
