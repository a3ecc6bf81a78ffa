// What this AArch64 processor can do.
#include "preempt/arch/processor.hpp"
#include "preempt/interrupter.hpp"
#include "preempt/trampoline.hpp"

// The kernel module is for x86-64, so no thread is ever sent to a trampoline here.
const char tw_trampoline[1] = {};
const char tw_trampoline_end[1] = {};
__thread tw_preempt_mailbox tw_mailbox;

namespace tw::preempt::arch {

void require_trampoline() { throw Unavailable("the kernel module is for x86-64 only"); }

void prepare_trampoline() {}

// Arm's statistical profiling has a record format of its own, which the sample ring does not read.
std::optional<std::uint64_t> store_sampling_event() { return std::nullopt; }

}  // namespace tw::preempt::arch
