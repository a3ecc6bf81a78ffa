"""Each step of the escalation interrupts long events, and none changes the answer."""

import pytest

from harness import KINDS, RANKS, THREADS, agree, expected, program

COARSE = program("coarse")
MODES = ["off", "poll", "tick", "ipi"]


@pytest.mark.parametrize("layout", [THREADS, pytest.param(RANKS, marks=pytest.mark.slow)])
@pytest.mark.parametrize("mode", MODES)
def test_each_mode(layout, mode):
    options = f"--preempt {mode} --tick-us 100 --load-sharing off"
    (done,) = agree(COARSE, [layout], options, expected("coarse"))
    engine = done.engine
    assert done.report["layout"]["preempt"] == mode
    if mode == "off":
        assert engine["ticks"] == engine["ipis_sent"] == engine["peek_hits"] == 0
    else:
        assert engine["abandoned"] > 0
        assert done.mechanisms["preempt"][mode] > 0
    # No step acts but those that the mode includes.
    assert not any(done.mechanisms["preempt"][later] for later in MODES[MODES.index(mode) + 1 :])
    if mode != "off" and layout.ranks:
        assert engine["peek_hits"] > 0


def test_no_ipi_is_sent_where_none_could_arrive_in_time():
    options = "--preempt ipi --ipi-latency-us 1e6 --ipi-beta 2 --load-sharing off"
    (done,) = agree(COARSE, [THREADS], options, expected("coarse"))
    assert done.engine["ipis_skipped"] > done.engine["ipis_sent"] == 0


def test_a_less_urgent_event_is_suspended_and_resumed():
    """Threads that steal work would run the more urgent event on the other thread instead."""
    runs = agree(COARSE, KINDS, "--lps 8 --end-time 250 --load-sharing off")
    assert all(each.engine["resumed"] > 0 for each in runs[1:])
