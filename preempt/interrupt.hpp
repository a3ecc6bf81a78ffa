// The handler of every tick and IPI, from a signal or from the kernel module.
#pragma once

#include <cstdint>

namespace tw::preempt {

enum class Interrupt : std::uint32_t { tick = 0, ipi = 1 };

/// Counts a tick, and parks the running fiber if the thread is in application mode, its flag is raised and it is at
/// a safe point. Returns at once, or when the fiber is resumed; never if the fiber is dropped.
///
/// Call it on the interrupted stack, from a frame whose CFI is marked as a signal frame and leads to
/// `instruction_pointer`. It is async-signal-safe, preserves errno, and may be entered again while it runs. Nothing
/// that holds further interrupts back may be in force during the call, since other fibers run inside it.
void on_interrupt(Interrupt kind, std::uintptr_t instruction_pointer) noexcept;

/// The same, from the handler of `blocked_signal`, which is unblocked for as long as the fiber is parked.
void on_interrupt(Interrupt kind, std::uintptr_t instruction_pointer, int blocked_signal) noexcept;

}  // namespace tw::preempt
