"""--memory-limit holds, and only a run that cannot fit without speculation fails."""

import re

import pytest

from harness import KINDS, RANKS, SEQUENTIAL, THREADS, agree, expected, program, run

SCENARIOS = program("scenarios")
LIMIT = "--memory-limit 128M"
PARALLEL = [THREADS, pytest.param(RANKS, marks=pytest.mark.slow)]


def assert_within_limit(runs):
    # The program, its libraries and MPI's buffers come on top of the limit.
    assert max(each.engine["peak_rss_bytes"] for each in runs) < 192 * 2**20


@pytest.mark.parametrize("layout", PARALLEL)
def test_runaway_speculation_is_held_back(layout):
    options = f"{LIMIT} --checkpoint full --checkpoint-interval 1"
    assert_within_limit(agree(program("runaway"), [layout], options, expected("runaway")))


@pytest.mark.parametrize("layout", [SEQUENTIAL, *PARALLEL])
@pytest.mark.parametrize("place", ["constructor", "handler"])
def test_a_run_that_cannot_fit_names_the_largest_lp(layout, place):
    failed = run(SCENARIOS, layout, f"--scenario hoard --size 400 --place {place} --end-time 100 {LIMIT}", status=3)
    assert "--memory-limit" in failed.stderr
    assert re.search(r"LP 3\b[^\n]*Hoarder", failed.stderr)


@pytest.mark.parametrize("layout", PARALLEL)
@pytest.mark.parametrize("place", ["constructor", "handler"])
def test_a_run_that_fits_only_without_checkpoints_finishes(layout, place):
    options = f"--scenario hoard --size 90 --place {place} --end-time 15 {LIMIT}"
    assert_within_limit(agree(SCENARIOS, [SEQUENTIAL, layout], options))


@pytest.mark.parametrize("layout", PARALLEL)
@pytest.mark.parametrize("fault", ["gigabytes", "leak"])
def test_a_speculative_peak_is_invisible(layout, fault):
    options = f"--scenario fault --variant {fault} --place speculation --end-time 20 --load-sharing off {LIMIT}"
    runs = agree(SCENARIOS, [SEQUENTIAL, layout], options)
    assert runs[1].engine["faults_contained"] + runs[1].engine["abandoned"] > 0
    assert runs[1].stderr == ""
    assert_within_limit(runs)


def test_freed_memory_is_used_again():
    runs = agree(SCENARIOS, KINDS, f"--scenario churn --end-time 60 {LIMIT}")
    assert runs[0].engine["committed"] > 512
    assert_within_limit(runs)


@pytest.mark.parametrize("layout", [THREADS, RANKS])
def test_speculation_builds_no_huge_string_even_where_it_would_fit(layout):
    options = "--scenario fault --variant string --size 1500000000 --place speculation --end-time 5 --load-sharing off"
    runs = agree(SCENARIOS, [SEQUENTIAL, layout], f"{options} --memory-limit 8G")
    assert runs[1].engine["faults_contained"] > 0
    assert_within_limit(runs)
