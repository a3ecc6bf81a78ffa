// The user-space end of the kernel module's interrupts.
#pragma once

#include <atomic>
#include <cstdint>

#include "kmod/tw_preempt.h"

extern "C" {

/// Not a function: the module moves a thread here. It saves every register, calls `on_interrupt`, and resumes.
extern const char tw_trampoline[];
extern const char tw_trampoline_end[];

/// `__thread`, because `thread_local` would put an initialisation check before each use from another file.
[[gnu::tls_model("initial-exec")]] extern __thread tw_preempt_mailbox tw_mailbox;
}

namespace tw::preempt {

/// The module masks a thread from delivery until the trampoline returns, so its interrupts never pile up on one
/// stack. A fiber that parks or fails does not return in time, so this must follow each such exit.
inline void unmask_after_leaving_fiber() {
  // The module writes the mailbox only from interrupts of this thread, and not while it is masked.
  const std::atomic_ref state(tw_mailbox.state);
  if ((state.load(std::memory_order_relaxed) & TW_PREEMPT_MASKED) != 0) {
    state.store(TW_PREEMPT_PREEMPTED, std::memory_order_relaxed);
  }
}

}  // namespace tw::preempt
