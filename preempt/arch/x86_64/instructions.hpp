// The x86-64 definitions of what preempt/arch/instructions.hpp declares.
#pragma once

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace tw::preempt::arch {

inline constexpr int kTrapSignal = SIGILL;

inline void spin_pause() { __builtin_ia32_pause(); }

// GCC takes a function that only calls __builtin_prefetch for one without effect, and drops the calls to it.
inline void prefetch_line(const void* start, std::size_t offset) {
  asm volatile("prefetcht0 (%0,%1)" : : "r"(start), "r"(offset));
}

// Without -mprfchw, __builtin_prefetch only ever reads. Older processors take this instruction for a no-op.
inline void prefetch_line_for_writing(const void* address) { asm volatile("prefetchw (%0)" : : "r"(address)); }

// A switch of fibers keeps the control words, but does not touch the x87 stack.
inline void reset_floating_point() { asm volatile("fninit"); }

inline std::uint64_t floating_point_environment() { return 0; }
inline void restore_floating_point_environment(std::uint64_t /*environment*/) {}

// Asking for the frame address makes rbp the frame pointer, which is the same every time.
[[gnu::always_inline]] inline void clear_callee_saved_registers() {
  asm volatile("xorl %%ebx, %%ebx; xorl %%r12d, %%r12d; xorl %%r13d, %%r13d; xorl %%r14d, %%r14d; xorl %%r15d, %%r15d"
               :
               : "r"(__builtin_frame_address(0))
               : "rbx", "r12", "r13", "r14", "r15", "cc", "memory");
}

/// The function that the first instruction at `code` calls, or null if that instruction is not a call.
// The compiler emits `call *function(%rip)`, which the linker may turn into `addr32 call function`.
inline const void* first_callee(const unsigned char* code) {
  const bool indirect = code[0] == 0xff && code[1] == 0x15;
  const bool prefixed = code[0] == 0x67 && code[1] == 0xe8;
  if (!indirect && !prefixed && code[0] != 0xe8) return nullptr;
  const unsigned char* operand = code + (indirect || prefixed ? 2 : 1);
  std::int32_t displacement = 0;
  std::memcpy(&displacement, operand, sizeof displacement);
  const void* target = operand + sizeof displacement + displacement;
  return indirect ? *static_cast<const void* const*>(target) : target;
}

}  // namespace tw::preempt::arch
