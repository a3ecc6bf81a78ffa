"""Which events run, in what order, and how a run ends."""

import pytest

from harness import KINDS, LAYOUTS, RANKS, SEQUENTIAL, THREADS, Layout, agree, expected, program
from reference import Juggle

SCENARIOS = program("scenarios")
ONE_PROCESS = [SEQUENTIAL, Layout(threads=1), THREADS, Layout(threads=5)]
FEW_THEN_ALL = [pytest.param(KINDS, id="few"), pytest.param(LAYOUTS, id="all", marks=pytest.mark.slow)]


def test_simultaneous_events_have_one_order():
    runs = agree(program("ties"), LAYOUTS, stdout=expected("ties"))
    assert (runs[0].report["outcome"], runs[0].engine["committed"]) == ("end-time", 243_992)
    assert runs[LAYOUTS.index(Layout(8, 1))].engine["rollbacks"] > 0


def test_more_workers_and_ranks_than_lps():
    agree(program("ties"), [SEQUENTIAL, Layout(threads=5), Layout(2, 2), Layout(3, 1)], "--nodes 2")


@pytest.mark.parametrize("layouts", FEW_THEN_ALL)
@pytest.mark.parametrize(
    ("options", "outcome", "committed", "steps"),
    [("", "stopped", 1_000_036, 105), ("--drain 1", "drained", 1_000_352, 1050)],
)
def test_zero_delay_chains(layouts, options, outcome, committed, steps):
    first = agree(program("chain"), layouts, options, expected(f"chain_{outcome}"))[0]
    assert (first.report["outcome"], first.engine["committed"], first.results["steps"]) == (outcome, committed, steps)


def check_against_reference(layouts, lps, size, outcome):
    truth = Juggle(lps, size, end_time=30 if outcome == "end-time" else float("inf"), stop=outcome == "stopped")
    assert truth.outcome == outcome
    ending = {"end-time": "--end-time 30", "stopped": "--variant stop", "drained": ""}[outcome]
    first = agree(SCENARIOS, layouts, f"--scenario juggle --lps {lps} --size {size} {ending}", truth.output)[0]
    assert (first.report["outcome"], first.report["end_time"]) == (outcome, truth.now)
    assert first.engine["committed"] == first.results["counted"] == truth.committed


@pytest.mark.parametrize("outcome", ["end-time", "drained", "stopped"])
def test_order_is_that_of_the_key(outcome):
    check_against_reference([*ONE_PROCESS, RANKS], 7, 100, outcome)
    check_against_reference(ONE_PROCESS, 1, 101, outcome)


@pytest.mark.slow
@pytest.mark.parametrize("outcome", ["end-time", "drained", "stopped"])
@pytest.mark.parametrize("lps", [2, 5, 23])
def test_order_is_that_of_the_key_on_every_layout(outcome, lps):
    check_against_reference(LAYOUTS, lps, 200 + lps, outcome)


@pytest.mark.parametrize(
    ("options", "output", "outcome"),
    [
        ("--variant none", "1 2 3 until 3", "drained"),
        ("--variant none --end-time 3", "1 2 until 3", "end-time"),
        ("--variant none --end-time 2.5", "1 2 until 2.5", "end-time"),
        ("--variant none --end-time 50", "1 2 3 until 3", "drained"),
        ("--variant none --end-time 0", "until 0", "end-time"),
        ("--variant default", "1 2 3 until 3", "drained"),
        ("--variant fired", "1 2 3 until 3", "drained"),
        ("--variant running", "1 2 3 until 3", "drained"),
        ("--variant at-once", "1 2 3 until 3", "drained"),
        ("--variant in-constructor", "2 3 until 3", "drained"),
        ("--variant twice", "1 2 until 2", "drained"),
        ("--variant twin", "1 4 3 until 3", "drained"),
        ("--variant last", "1 2 until 2", "drained"),
        ("--variant last --end-time 2.5", "1 2 until 2", "drained"),
    ],
)
def test_a_cancelled_timer_is_as_if_never_set(options, output, outcome):
    first = agree(SCENARIOS, [SEQUENTIAL, THREADS], f"--scenario alarms --lps 1 {options}", output)[0]
    assert first.report["outcome"] == outcome
    assert first.engine["committed"] == len(output.partition("until")[0].split())


def test_timers_that_are_mostly_cancelled():
    lps, packets, left_unanswered = 6, 20_000, 50
    first = agree(SCENARIOS, KINDS, f"--scenario timeouts --lps {lps} --size {packets}")[0]
    assert first.results["counted"] == lps * packets // 100
    assert first.engine["committed"] == lps * (packets + 1 + packets // 100 + left_unanswered)


@pytest.mark.parametrize("lps", [1, 2])
def test_a_run_ends_when_all_that_was_left_is_cancelled(lps):
    first = agree(SCENARIOS, KINDS, f"--scenario quitters --lps {lps} --size 20000")[0]
    assert (first.report["outcome"], first.report["end_time"], first.engine["committed"]) == ("drained", 1, lps)


@pytest.mark.parametrize("options", ["--scenario nothing", "--scenario juggle --lps 0 --end-time 5"])
def test_no_lps(options):
    first = agree(SCENARIOS, KINDS, options, "")[0]
    assert (first.report["outcome"], first.engine["committed"], first.report["digest"]) == ("drained", 0, "0" * 16)


def test_ids_are_consecutive_and_arguments_are_copied_once():
    output = "".join(f"{lp} of 4 in the group after {after}, 1 copy\n" for lp, after in enumerate([0, 0, 2, 2]))
    agree(SCENARIOS, KINDS, "--scenario groups", output)
