// The processor-specific operations that must be inlined. processor.hpp declares the others. Each processor also
// defines kTrapSignal, the signal that `__builtin_trap` raises, and one that has store hooks defines `first_callee`.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tw::preempt::arch {

/// Tells the processor that the caller is in a spin loop.
inline void spin_pause();

/// Starts to load the cache line that holds `start + offset`. Any address is harmless.
inline void prefetch_line(const void* start, std::size_t offset);

/// The same, and takes the line from other cores, so that a store to it need not wait for them.
inline void prefetch_line_for_writing(const void* address);

/// Discards whatever a fault has left in the floating-point unit and a switch of fibers would not replace.
inline void reset_floating_point();

/// The rounding mode and the exception flags, where a switch of fibers does not keep them.
inline std::uint64_t floating_point_environment();
inline void restore_floating_point_environment(std::uint64_t environment);

/// Zeroes the registers that a callee must preserve, so that what the next callee saves on its stack is the same
/// every time. The calling function restores them when it returns.
[[gnu::always_inline]] inline void clear_callee_saved_registers();

}  // namespace tw::preempt::arch

#if defined(__x86_64__)
#include "preempt/arch/x86_64/instructions.hpp"
#elif defined(__aarch64__)
#include "preempt/arch/aarch64/instructions.hpp"
#endif
