// Counters and tallies whose values do not depend on the order or grouping of their inputs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace tw::engine {

class Statistics {
 public:
  Statistics() = default;
  Statistics(std::size_t counters, std::size_t tallies);

  void count(std::uint32_t counter, std::int64_t amount);
  /// `value` is finite.
  void observe(std::uint32_t tally, double value);
  void merge(const Statistics& other);

  [[nodiscard]] std::vector<std::byte> encode() const;
  /// Throws std::runtime_error on bytes that `encode` did not write.
  static Statistics decode(std::span<const std::byte> bytes);
};

}  // namespace tw::engine
