"""A fault that commits ends the run with one message. One that only speculation reached is never seen."""

import re

import pytest

from harness import KINDS, RANKS, SEQUENTIAL, THREADS, Layout, agree, expected, program, run

SCENARIOS, DARK_SIDE = program("scenarios"), program("dark_side")
QUICK_THEN_RANKS = [SEQUENTIAL, THREADS, pytest.param(RANKS, marks=pytest.mark.slow)]

SPENDER_FAULTS = [
    *["throw", "require", "destination", "no-handler", "past", "nan", "allocate"],
    *["abort", "null", "divide", "recurse"],
]

# For each fault of the saboteur, a pattern that its message must match.
CAUSES = {
    "throw": "the shelf is empty",
    "throw-int": "uncaught int",
    "noexcept": "the shelf is empty|terminate|abort",
    "require": "the ledger does not balance",
    "assert": "the books are cooked",
    "index": "size",
    "exit": "exit",
    "abort": "abort",
    "trap": "illegal instruction",
    "null": "segmentation",
    "printf": "segmentation",
    "frame": "stack overflow",
    "malloc": "alloc",
    "observe-nan": "nan",
    "observe-infinity": "inf",
    "infinite-delay": "delay",
    "bad-send": "4294967295",
    "oversize": "16 MiB",
    "foreign-timer": "timer",
    "no-counter": "counter",
    "bad-draw": "exponential",
    "input": "the map has no roads",
}


def saboteurs_output(until):
    calls = [("starts", 0), ("acts", 1.25), ("acts", 2.25), ("ends", 3)]
    return "".join(f"{lp} {verb} at {time}\n" for verb, time in calls for lp in (1, 2, 3, 4)).partition(until)[0]


def sabotage(layout, fault, place, status=1):
    return run(SCENARIOS, layout, f"--scenario fault --variant {fault} --place {place} --end-time 3", status=status)


def the_message(failed):
    """The one line about the culprit. mpirun adds lines of its own."""
    lines = failed.stderr.splitlines()
    (message,) = [line for line in lines if "Saboteur" in line] if " -np " in failed.command else lines
    assert re.search(r"LP 3\b", message) and "Saboteur" in message
    return message


@pytest.mark.parametrize("layout", QUICK_THEN_RANKS)
@pytest.mark.parametrize("fault", CAUSES)
def test_a_fault_in_a_handler(layout, fault):
    failed = sabotage(layout, fault, "handler")
    message = the_message(failed)
    assert "2.25" in message and "Tick" in message
    assert re.search(CAUSES[fault], message, re.IGNORECASE)
    assert failed.stdout == saboteurs_output(until="3 acts at 2.25")
    assert (failed.report["outcome"], failed.results["counted"]) == ("failed", 0)


@pytest.mark.parametrize("layout", QUICK_THEN_RANKS)
@pytest.mark.parametrize("fault", ["throw", "require", "assert", "null", "frame"])
@pytest.mark.parametrize(("place", "until"), [("constructor", "3 starts"), ("finish", "3 ends")])
def test_a_fault_outside_a_handler(layout, fault, place, until):
    failed = sabotage(layout, fault, place)
    assert re.search(CAUSES[fault], the_message(failed), re.IGNORECASE)
    assert failed.stdout == saboteurs_output(until)


@pytest.mark.parametrize("layout", QUICK_THEN_RANKS)
@pytest.mark.parametrize("fault", ["send", "schedule"])
def test_finish_may_not_send(layout, fault):
    failed = sabotage(layout, fault, "finish")
    assert "finish" in the_message(failed)
    assert failed.stdout == saboteurs_output(until="3 ends")


@pytest.mark.parametrize("layout", KINDS)
def test_a_constructor_may_refuse_its_input(layout):
    assert sabotage(layout, "input", "constructor", status=2).stderr.count("the map has no roads") == 1


@pytest.mark.parametrize("layout", QUICK_THEN_RANKS)
def test_the_build_function_may_refuse_its_input(layout):
    assert run(SCENARIOS, layout, "--scenario absent", status=2).stderr.count("no scenario named absent") == 1


def assert_hidden(runs):
    assert [each.stderr for each in runs] == [""] * len(runs)
    assert any(each.engine["faults_contained"] + each.engine["abandoned"] for each in runs), "never provoked"


@pytest.mark.parametrize("layout", [THREADS, pytest.param(RANKS, marks=pytest.mark.slow)])
@pytest.mark.parametrize("fault", [*CAUSES, "loop"])
def test_a_speculative_fault_is_hidden(layout, fault):
    options = f"--scenario fault --variant {fault} --place speculation --end-time 20 --load-sharing off"
    runs = agree(SCENARIOS, [SEQUENTIAL, layout], options)
    assert runs[0].results["counted"] == 0
    assert_hidden(runs)


def test_a_speculative_stop_is_undone():
    runs = agree(
        SCENARIOS, KINDS, "--scenario fault --variant stop --place speculation --end-time 20 --load-sharing off"
    )
    assert runs[0].report["outcome"] == "end-time"
    assert any(each.engine["rollbacks"] for each in runs)


@pytest.mark.parametrize(
    "layouts",
    [pytest.param([THREADS], id="threads"), pytest.param([RANKS, Layout(8, 1)], id="ranks", marks=pytest.mark.slow)],
)
@pytest.mark.parametrize("fault", [*SPENDER_FAULTS, "loop", "libm-loop"])
def test_overdrawn_spenders_are_hidden(layouts, fault):
    options = f"--fault {fault} --load-sharing off"
    assert_hidden(agree(DARK_SIDE, [SEQUENTIAL, *layouts], options, expected("dark_side")))


@pytest.mark.parametrize(
    ("layout", "fault"),
    [
        pytest.param(layout, fault, marks=[pytest.mark.slow] if layout.ranks and fault != "null" else [])
        for layout in KINDS
        for fault in SPENDER_FAULTS
    ],
)
def test_a_spender_that_is_really_broke(layout, fault):
    failed = run(DARK_SIDE, layout, f"--fault {fault} --broke-at 3", status=1)
    assert all(word in failed.stderr for word in ("LP 7", "Spender", "150.5"))
    assert failed.stdout == expected("dark_side").partition("7 spends at 150.5")[0]
