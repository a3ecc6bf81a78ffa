"""SPIN searches every interleaving of the watch-slot protocol, and of two broken versions of it."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("spin"), reason="spin is not installed")]

MODEL = Path(__file__).parent / "watch_slots.pml"


@pytest.fixture
def search(tmp_path):
    def shell(*command):
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True, timeout=600).stdout

    def errors(*definitions, progress=False):
        """The kinds of error that a complete search finds."""
        shell("spin", "-a", *(f"-D{each}" for each in definitions), shutil.copy(MODEL, tmp_path))
        shell("cc", "-w", "-DNOREDUCE", "-DNP" if progress else "-DSAFETY", "-o", "pan", "pan.c")
        output = shell("./pan", "-m2000000", *(["-l", "-f"] if progress else ["-c0"]))
        found = set(re.findall(r"^pan:\d+: (.*) \(at depth", output, re.MULTILINE))
        assert "too small" not in output and "out of memory" not in output, output
        assert found or ("errors: 0" in output and "Search not completed" not in output), output
        return found

    return errors


@pytest.mark.parametrize("slots", [1, 3])
def test_no_clock_is_torn_and_no_flag_is_raised_for_the_wrong_event(search, slots):
    assert search(f"SLOTS={slots}") == set()


@pytest.mark.parametrize("slots", [1, 3])
def test_a_two_state_flag_tears_the_clock_even_in_a_ring(search, slots):
    assert "assertion violated (high==low)" in search(f"SLOTS={slots}", "TWO_STATES")


def test_events_go_on_being_watched(search):
    assert search("SLOTS=2", "FINITE_PASSES", progress=True) == set()


def test_without_the_end_of_a_pass_the_ring_runs_dry(search):
    assert search("SLOTS=2", "FINITE_PASSES", "NO_END_PASS", progress=True) == {"non-progress cycle"}
