"""The guest tests cannot pass by accident."""

import pytest

import guest
from guest import GuestFailure, Job, boot, emulate
from kernel import Kernel

WARNING_MODULE = """
#include <linux/module.h>
static int __init warn(void) { WARN_ON(1); return 0; }
module_init(warn);
MODULE_LICENSE("Dual MIT/GPL");
"""


def test_a_guest_that_does_not_start_fails(kernel, tmp_path):
    with pytest.raises(GuestFailure, match="did not finish"):
        emulate(tmp_path, Kernel("absent"), 60)


def test_a_guest_that_is_stuck_is_stopped_and_shown(kernel, monkeypatch):
    monkeypatch.setattr(guest, "GRACE_S", 15)
    with pytest.raises(GuestFailure, match=r"(?s)silent for 16 s.*RIP=.*RIP=.*job 0: halt"):
        boot(kernel, [Job("halt -f", "root", timeout_s=1)])


def test_a_kernel_warning_fails(kernel, tmp_path):
    (tmp_path / "warn.c").write_text(WARNING_MODULE)
    kernel.make(tmp_path, "tw_preempt-y=warn.o")
    with pytest.raises(GuestFailure, match=r"WARNING: .*warn\.c"):
        boot(kernel, [Job(f"insmod {tmp_path}/tw_preempt.ko", "root")], [tmp_path / "tw_preempt.ko"])
