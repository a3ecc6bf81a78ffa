"""A run that ends before it has done what its options ask for says so."""

import pytest

from harness import RANKS, THREADS, program, run

SCENARIOS = program("scenarios")


@pytest.mark.parametrize("layout", [THREADS, RANKS])
@pytest.mark.parametrize("options", ["--end-time 3", "--variant stop --snapshot-every 1000"])
def test_a_run_that_saved_no_snapshot(layout, options, tmp_path):
    [line] = run(SCENARIOS, layout, f"--scenario wait {options} --snapshot {tmp_path}").stderr.splitlines()
    assert f"no snapshot was saved in {tmp_path}" in line
    assert "SIGUSR1" in line
    assert "--snapshot-every" in line


@pytest.mark.parametrize("layout", [THREADS, RANKS])
@pytest.mark.parametrize("scenario", ["wait --variant stop", "flood"])
def test_a_run_that_stops_or_drains_within_the_warm_up(layout, scenario):
    [line] = run(SCENARIOS, layout, f"--scenario {scenario} --warmup 3.5").stderr.splitlines()
    assert "within the warm-up of 3.5" in line


def test_a_stop_as_the_warm_up_ends_is_counted():
    done = run(SCENARIOS, THREADS, "--scenario wait --variant stop --warmup 3")
    assert (done.stderr, done.results["counted"]) == ("", 1)
