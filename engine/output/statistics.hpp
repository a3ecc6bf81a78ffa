// Counters and tallies whose values do not depend on the order or grouping of their inputs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/output/distribution.hpp"

namespace tw::engine {

class Statistics {
 public:
  Statistics() = default;
  Statistics(std::size_t counters, std::size_t tallies) : counters_(counters), tallies_(tallies) {}

  void count(std::uint32_t counter, std::int64_t amount) { counters_[counter] += amount; }
  /// `value` is finite. Allocates when the tally first meets a value of this sign and exponent.
  void observe(std::uint32_t tally, double value) { tallies_[tally].observe(value); }
  /// Grows to hold as many counters and tallies as `other`.
  void merge(const Statistics& other);

  /// 128 bits, which 2^64 additions cannot overflow.
  [[nodiscard]] const std::vector<Int128>& counters() const { return counters_; }
  [[nodiscard]] const std::vector<Distribution>& tallies() const { return tallies_; }

  /// Equal statistics give equal bytes, on every host and in every later release.
  [[nodiscard]] std::vector<std::byte> encode() const;
  /// Throws std::runtime_error on bytes that `encode` could not have written. There is no checksum.
  static Statistics decode(std::span<const std::byte> bytes);

 private:
  std::vector<Int128> counters_;
  std::vector<Distribution> tallies_;
};

}  // namespace tw::engine
