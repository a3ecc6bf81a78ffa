#pragma once

#include "preempt/arch/instructions.hpp"

namespace tw::nic {

/// Tells the CPU that this is a spin loop.
inline void relax() { preempt::arch::spin_pause(); }

}  // namespace tw::nic
