// A hash, for workloads that spread keys or need work to do.
#pragma once

#include <cstdint>

inline std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  std::uint64_t z = hash + value + 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

// Spends a few nanoseconds a round without calling the engine or a library.
inline std::uint64_t churn(std::uint64_t hash, std::uint64_t rounds) {
  for (std::uint64_t i = 0; i < rounds; ++i) hash = mix(hash, i);
  return hash;
}
