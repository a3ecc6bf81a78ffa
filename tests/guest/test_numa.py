"""Placement of LP state, where the kernel has two NUMA nodes."""

from guest import Job, boot, skipped_tests
from harness import BUILD

NUMA_TEST = BUILD / "tests/state/numa_guest_test"


def test_pages_follow_their_worker(kernel):
    job = Job(str(NUMA_TEST))
    assert not skipped_tests(boot(kernel, [job], [NUMA_TEST])[job])
