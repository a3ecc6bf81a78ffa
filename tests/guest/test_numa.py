"""Placement of LP state and mail, where the kernel has two NUMA nodes."""

import pytest

from guest import Job, boot, skipped_tests
from harness import BUILD, program

NUMA_TEST, COARSE = BUILD / "tests/state/numa_guest_test", program("coarse")
# With fewer LPs the threads could steal work from each other, and pages would stay where they are.
UNEVEN = f"{COARSE} --lps 32 --idle-lps 32 --rounds 20000 --end-time 200 --quiet --json report.json"
PAGES = Job(str(NUMA_TEST))
REFERENCE = Job(f"{UNEVEN} --sync sequential")
# Stripes would share the work from the start, so the run is given blocks, which put it all on one worker.
BLOCKS = f"{UNEVEN} --threads 2 --end-time 0 --load-sharing off --save-placement blocks.json >/dev/null"
SHARING = Job(f"{BLOCKS} && {UNEVEN} --threads 2 --placement blocks.json --numa-daemons 2 --numa-period 0.01")
SWITCHED_OFF = Job(f"{BLOCKS} && {UNEVEN} --threads 2 --placement blocks.json --numa off --numa-period 0.01")


@pytest.fixture(scope="module")
def outcomes(kernel):
    return boot(kernel, [PAGES, REFERENCE, SHARING, SWITCHED_OFF], [NUMA_TEST, COARSE])


def test_pages_follow_their_worker(outcomes):
    assert not skipped_tests(outcomes[PAGES])


def test_a_whole_run_moves_the_pages_of_the_lps_that_it_moves(outcomes):
    done = outcomes[SHARING].expect()
    assert done.answer == outcomes[REFERENCE].expect().answer
    assert done.engine["migrations"] > 0
    assert done.engine["pages_moved"] > 0
    assert done.mechanisms["numa"]


def test_switched_off_lps_move_and_their_pages_stay(outcomes):
    done = outcomes[SWITCHED_OFF].expect()
    assert done.answer == outcomes[REFERENCE].expect().answer
    assert done.engine["migrations"] > done.engine["pages_moved"] == 0
    assert not done.mechanisms["numa"]
