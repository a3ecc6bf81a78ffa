// A sum of products of doubles that is never rounded, so that no order or grouping of its terms can change it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/output/distribution.hpp"

namespace tw::engine {

/// A whole number of units, in digits of base 2^64. Only the digits that terms have reached are kept. Each has 128
/// bits, so that a term need not carry into the next, and there is room for 2^63 terms.
class ExactSum {
 public:
  /// The unit is 2 to this power: the least double times itself.
  static constexpr int kUnitExponent = -2 * 1074;
  static constexpr int kDigitBits = 64;

  /// Adds `a * b`, which are finite.
  void add(double a, double b = 1);
  void merge(const ExactSum& other);

  /// From the lowest, whose place is `first_place()`. They may be negative, or above the base.
  [[nodiscard]] std::span<const Int128> digits() const { return digits_; }
  [[nodiscard]] std::uint32_t first_place() const { return first_place_; }

  /// The same terms give the same bytes, in any order.
  void encode(detail::Writer& writer) const;
  /// Throws std::runtime_error if the digits lie beyond every product.
  static ExactSum decode(detail::Reader& reader);

 private:
  /// The digits from `place` on, of which there are then at least `count`.
  Int128* reach(std::uint32_t place, std::size_t count);

  std::vector<Int128> digits_;
  std::uint32_t first_place_ = 0;
};

}  // namespace tw::engine
