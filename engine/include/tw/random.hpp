// Each LP's random numbers.
#pragma once

#include <cmath>
#include <cstdint>

namespace tw {

class Random {
 public:
  using result_type = std::uint64_t;

  Random() = default;
  /// The generator of stream `stream` of LP `lp` under `seed`. Stream 0 is `ctx.random()`.
  Random(std::uint64_t seed, std::uint32_t lp, std::uint64_t stream)
      : state_{(((__uint128_t{seed} << 64) + (stream << 32) + lp) * 0x9e3779b97f4a7c15) * 0xda942042e4dd58b5 | 1} {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT64_MAX; }
  result_type operator()() { return static_cast<result_type>((state_ *= 0xda942042e4dd58b5) >> 64); }

  double uniform() { return static_cast<double>(static_cast<std::int64_t>((*this)() >> 11)) * 0x1p-53; }
  std::uint64_t below(std::uint64_t n) { return static_cast<std::uint64_t>((__uint128_t{(*this)()} * n) >> 64); }
  bool chance(double p) { return uniform() < p; }
  double exponential(double mean) { return -mean * std::log(1 - uniform()); }

 private:
  __uint128_t state_ = 1;
};

}  // namespace tw
