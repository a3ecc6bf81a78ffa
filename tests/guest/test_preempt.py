"""The tests of fibers, safe points and faults, with the module in place of signals."""

from guest import LOAD, Job, boot, skipped_tests
from harness import BUILD

FOLDER = BUILD / "tests/preempt"


def test_the_suite_passes_on_the_module(kernel):
    job = Job(f"TW_TEST_INTERRUPTS=kmod {FOLDER}/preempt_test", timeout_s=900)
    done = boot(kernel, [LOAD, job], [FOLDER / "preempt_test", *FOLDER.glob("*.so")])[job]
    assert not skipped_tests(done)
    assert all(done.counted[name] > 0 for name in ("ticks", "ipis", "preempted"))
