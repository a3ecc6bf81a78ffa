// Ticks and IPIs through the kernel module.
#pragma once

#include <memory>

#include "preempt/interrupter.hpp"

namespace tw::preempt {

/// Throws `Unavailable`, with the cause and its remedy, if this process cannot use /dev/tw_preempt.
/// A thread may hold one of its lines at a time. A tick period under the module's floor of 10 µs is raised to it.
std::unique_ptr<Interrupter> open_kmod_interrupter();

}  // namespace tw::preempt
