// The AArch64 definitions of what preempt/arch/instructions.hpp declares.
#pragma once

#include <csignal>
#include <cstddef>
#include <cstdint>

namespace tw::preempt::arch {

inline constexpr int kTrapSignal = SIGTRAP;

// `yield` does nothing on a core with one hardware thread, and this waits about as long as x86's `pause`.
inline void spin_pause() { asm volatile("isb"); }

inline void prefetch_line(const void* start, std::size_t offset) {
  asm volatile("prfm pldl1keep, [%0, %1]" : : "r"(start), "r"(offset));
}

inline void prefetch_line_for_writing(const void* address) { asm volatile("prfm pstl1keep, [%0]" : : "r"(address)); }

// All of the unit's state is in its environment, or is the caller's to save.
inline void reset_floating_point() {}

// Each of the two registers uses 32 bits.
inline std::uint64_t floating_point_environment() {
  std::uint64_t control = 0;
  std::uint64_t status = 0;
  asm volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(control), "=r"(status) : : "memory");
  return control << 32 | status;
}

// Writing them stalls the core, and they seldom change.
inline void restore_floating_point_environment(std::uint64_t environment) {
  if (floating_point_environment() == environment) return;
  asm volatile("msr fpcr, %0; msr fpsr, %1" : : "r"(environment >> 32), "r"(environment & 0xffffffff) : "memory");
}

// Asking for the frame address makes x29 the frame pointer, which is the same every time.
[[gnu::always_inline]] inline void clear_callee_saved_registers() {
  asm volatile(
      ".irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28\n mov x\\n, xzr\n .endr\n"
      ".irp n, 8, 9, 10, 11, 12, 13, 14, 15\n fmov d\\n, xzr\n .endr"
      :
      : "r"(__builtin_frame_address(0))
      : "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "v8", "v9", "v10", "v11", "v12", "v13",
        "v14", "v15", "memory");
}

}  // namespace tw::preempt::arch
