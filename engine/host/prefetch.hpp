// Asks for memory before it is needed. Any address is harmless.
#pragma once

#include <cstddef>

namespace tw::engine {

/// Not the builtin: GCC takes a function that does nothing else for one without effect, and drops the calls to it.
inline void prefetch(const void* start, std::size_t bytes) {
  constexpr std::size_t kLineBytes = 64;
  for (std::size_t at = 0; at < bytes; at += kLineBytes) asm volatile("prefetcht0 (%0,%1)" : : "r"(start), "r"(at));
  if (bytes > sizeof start) asm volatile("prefetcht0 -1(%0,%1)" : : "r"(start), "r"(bytes));
}

}  // namespace tw::engine
