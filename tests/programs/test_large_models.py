"""Very many results, and very many pending events on one LP."""

import pytest

from harness import KINDS, RANKS, SEQUENTIAL, THREADS, agree, program, run

SCENARIOS = program("scenarios")
EVENT_BYTES = 64


def plan(layout, variant, place, events, more=""):
    done = run(SCENARIOS, layout, f"--scenario plan --variant {variant} --place {place} --size {events} {more}")
    assert done.engine["committed"] == events // (2 if variant == "cancelled" else 1) + (place == "handler")
    return done


def test_ten_thousand_tallies():
    [done, _] = agree(SCENARIOS, [SEQUENTIAL, RANKS], "--scenario survey --lps 2 --more-tallies 10000")
    names = [f"tally-{i}" for i in range(10_000)]
    assert list(done.results)[2:] == list(done.report["percentiles"])[1:] == names
    assert {done.results[name]["count"] for name in names} == {8}


def test_no_result_is_compared_with_every_other():
    # That would be 6 * 10^10 comparisons, which no timeout allows.
    done = run(SCENARIOS, THREADS, "--scenario wait --end-time 1 --more-tallies 200000")
    assert len(done.results) == 200_002


@pytest.mark.parametrize(
    ("layout", "place"), [(SEQUENTIAL, "handler"), (THREADS, "constructor"), (RANKS, "constructor")]
)
def test_pending_events_are_held_once(layout, place):
    events = 1_100_000
    at_rest = plan(layout, "descending", place, 0).engine["peak_rss_bytes"]
    peak = plan(layout, "descending", place, events, "--memory-limit 128M").engine["peak_rss_bytes"]
    assert peak - at_rest < 1.5 * events * EVENT_BYTES


@pytest.mark.parametrize("place", ["constructor", "handler"])
@pytest.mark.parametrize("variant", ["equal", "ascending", "descending", "cancelled"])
@pytest.mark.parametrize("events", [50_000, pytest.param(10_000_000, marks=pytest.mark.slow)])
def test_many_pending_events_run_in_order(events, variant, place):
    layouts = KINDS if variant == "cancelled" else [THREADS]
    assert len({plan(layout, variant, place, events).report["digest"] for layout in layouts}) == 1
