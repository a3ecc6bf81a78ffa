// Ticks from a POSIX timer and IPIs from tgkill: slower than the module, but open to any user on any Linux.
#pragma once

#include <csignal>
#include <memory>

#include "preempt/interrupter.hpp"

namespace tw::preempt {

/// Ignored by default, passed on silently by debuggers, and unused by MPI. Unlike a real-time signal it does not
/// queue, so any number of requests leave at most one pending.
inline constexpr int kInterruptSignal = SIGURG;

std::unique_ptr<Interrupter> make_signal_interrupter();

}  // namespace tw::preempt
