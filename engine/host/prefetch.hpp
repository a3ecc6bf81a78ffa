// Asks for memory before it is needed. Any address is harmless.
#pragma once

#include <cstddef>

#include "preempt/arch/instructions.hpp"

namespace tw::engine {

inline void prefetch(const void* start, std::size_t bytes) {
  constexpr std::size_t kLineBytes = 64;
  for (std::size_t at = 0; at < bytes; at += kLineBytes) preempt::arch::prefetch_line(start, at);
  if (bytes > sizeof start) preempt::arch::prefetch_line(start, bytes - 1);
}

}  // namespace tw::engine
