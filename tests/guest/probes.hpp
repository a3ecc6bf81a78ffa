// The loops of probes.S, each of which holds the CPU in a state that compiled code cannot.
#pragma once

#include <array>
#include <cstdint>

namespace tw::guest {

/// probes.S depends on this layout.
struct MachineState {
  std::array<std::uint64_t, 64> ymm;
  std::array<std::array<std::uint64_t, 2>, 8> x87;
  std::array<std::uint64_t, 16> red_zone;
  std::array<std::uint64_t, 15> integer;
  std::uint64_t flags;
  std::uint32_t mxcsr;
  std::uint32_t x87_control;
};

extern "C" {

/// Loads `probe_in`, spins in [hold_loop, hold_exit) until `hold_next` is set to `hold_exit`, and stores `probe_out`.
void hold_state();
extern MachineState probe_in, probe_out;
extern const char hold_loop[], hold_exit[];
extern const char* volatile hold_next;
/// Overwrites all that a function may, and the stack below it.
void clobber_state();

/// Counts down in [count_down, count_down_end).
void count_down(std::uint64_t rounds);
extern const char count_down_end[];

/// Counts down in [stepped_loop, stepped_end) with the trap flag set.
void count_down_stepped(std::uint64_t rounds);
extern const char stepped_loop[], stepped_end[];

/// Counts down in [rseq_loop, rseq_end), a restartable sequence. `rseq_cs` is that field of the thread's area.
void count_down_in_rseq(std::uint64_t rounds, void* rseq_cs);
extern const char rseq_loop[], rseq_end[];

/// To be copied below 4 GiB and called as void(uint32_t rounds). [compat_loop, compat_back) runs in 32-bit mode.
extern const char compat_start[], compat_loop[], compat_back[], compat_end[];
}

inline bool within(std::uintptr_t address, const void* start, const void* end) {
  return address >= reinterpret_cast<std::uintptr_t>(start) && address < reinterpret_cast<std::uintptr_t>(end);
}

}  // namespace tw::guest
