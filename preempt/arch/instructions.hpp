// The processor-specific operations that must be inlined. processor.hpp declares the others.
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

/// Zeroes the registers that a callee must preserve, so that what the next callee saves on its stack is the same
/// every time. The calling function restores them when it returns.
[[gnu::always_inline]] inline void clear_callee_saved_registers();

/// Where a function that has been called keeps its return address, given its caller's stack pointer.
inline std::uintptr_t* return_address_slot(std::uintptr_t caller_stack_pointer);

/// The function that the first instruction at `code` calls, or null if that instruction is not a call.
inline const void* first_callee(const unsigned char* code);

}  // namespace tw::preempt::arch

#if defined(__x86_64__)
#include "preempt/arch/x86_64/instructions.hpp"
#endif
