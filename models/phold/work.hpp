// Arithmetic that stands in for an event's computation.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace phold {

/// Each round waits for the one before. The result is thrown away, so the count cannot change a run's answer.
[[gnu::noinline]] inline void compute(std::uint64_t rounds) {
  std::uint64_t x = rounds;
  for (std::uint64_t round = 0; round < rounds; ++round) x = (x ^ (x >> 29)) * 0xbf58476d1ce4e5b9;
  [[maybe_unused]] const volatile std::uint64_t kept = x;
}

/// This host's speed at `compute`: the best of many short trials, since a busy host only ever slows one down.
inline double measure_rounds_per_us() {
  using Clock = std::chrono::steady_clock;
  constexpr int kTrials = 100;
  constexpr std::uint64_t kRounds = 50'000;
  std::chrono::duration<double, std::micro> best = std::chrono::hours{1};
  for (int trial = 0; trial < kTrials; ++trial) {
    const Clock::time_point start = Clock::now();
    compute(kRounds);
    best = std::min<decltype(best)>(best, Clock::now() - start);
  }
  return kRounds / best.count();
}

}  // namespace phold
