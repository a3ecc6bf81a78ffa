// Counts how the threads of a simulated machine share memory.
#pragma once

#include <cstdint>

namespace tw::scale {

struct Sharing {
  /// Writes that had to take their cache line from another thread.
  std::uint64_t shared_writes = 0;
  /// Of those, the ones to lines that several threads used, though no two the same bytes.
  std::uint64_t falsely_shared_writes = 0;
  std::uint64_t lock_acquisitions = 0;
};

// Only code that is compiled with -fsanitize=thread is seen. This file's source stands in for that sanitizer's library.

/// Follows which threads hold each line, until `stop_counting`. A thread that has to fetch one from another is charged
/// `miss_ns`.
void watch_cache_lines(std::int64_t miss_ns);
/// Forgets all that was counted so far.
void start_counting();
Sharing stop_counting();

}  // namespace tw::scale
