// One tally's observations, as exact sums and a histogram that no order or grouping of them can change.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

namespace tw::detail {
class Reader;
class Writer;
}  // namespace tw::detail

namespace tw::engine {

using Int128 = __int128;
using Uint128 = unsigned __int128;

/// Values of one sign and exponent are whole multiples of one unit, so their sums are plain integer sums. Each such
/// binade that occurs takes about 1 KiB.
class Distribution {
 public:
  /// A quantile is an observation rounded to eight significant bits.
  static constexpr double kQuantileError = 1.0 / 256;

  /// `value` is finite. -0.0 counts as 0.0.
  void observe(double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    const auto exponent = static_cast<std::uint32_t>(bits >> kFractionBits) & 0x7ff;
    if (exponent == 0) [[unlikely]] {
      return observe_tiny(value);
    }
    add(value, exponent + kFractionBits, (bits & (kLeadingBit - 1)) | kLeadingBit);
  }
  void merge(const Distribution& other);

  // Each figure is empty where there are too few observations.
  [[nodiscard]] std::uint64_t count() const;
  [[nodiscard]] std::optional<double> min() const;
  [[nodiscard]] std::optional<double> max() const;
  /// The double nearest to the true mean.
  [[nodiscard]] std::optional<double> mean() const;
  /// The double nearest to the true sample standard deviation; infinity if that is beyond every double.
  [[nodiscard]] std::optional<double> stddev() const;
  /// The least observation that `percent` of them do not exceed, within `kQuantileError` of its size.
  [[nodiscard]] std::optional<double> percentile(unsigned percent) const;
  /// The same for ascending `percents`, in one pass. Needs an observation.
  [[nodiscard]] std::vector<double> percentiles(std::span<const unsigned> percents) const;

  void encode(detail::Writer& writer) const;
  /// Throws std::runtime_error on bytes that `encode` could not have written.
  static Distribution decode(detail::Reader& reader);

 private:
  static constexpr int kFractionBits = 52;
  static constexpr std::uint64_t kLeadingBit = std::uint64_t{1} << kFractionBits;
  static constexpr int kBucketBits = 7;
  static constexpr int kBucketShift = kFractionBits - kBucketBits;
  /// A value is its 53-bit significand times 2^(scale - kScaleBias). Subnormal values take the scales from 1 to 52.
  static constexpr int kScaleBias = 1075 + kFractionBits;
  static constexpr std::uint32_t kMaxScale = 2046 + kFractionBits;

  /// The sums have room for 2^64 observations.
  struct Binade {
    Uint128 sum = 0;
    Uint128 squares_low = 0;
    std::uint64_t squares_high = 0;
    /// Twice the scale, plus one if negative.
    std::uint32_t key = 0;
    /// The last is for significands that round up to the next power of two.
    std::array<std::uint64_t, (1 << kBucketBits) + 1> buckets{};

    [[nodiscard]] int scale() const { return static_cast<int>(key / 2); }
    [[nodiscard]] bool negative() const { return key % 2 != 0; }
    void add_squares(Uint128 low) {
      squares_low += low;
      squares_high += squares_low < low ? 1 : 0;
    }
  };

  void add(double value, std::uint32_t scale, std::uint64_t significand) {
    Binade& binade = binade_of(2 * scale + static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(value) >> 63));
    binade.sum += significand;
    binade.add_squares(Uint128{significand} * significand);
    ++binade.buckets[(significand - kLeadingBit + (std::uint64_t{1} << (kBucketShift - 1))) >> kBucketShift];
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
  }
  Binade& binade_of(std::uint32_t key) {
    const std::uint32_t slot = key - first_key_;
    if (slot >= slots_.size() || slots_[slot] == 0) [[unlikely]] {
      return add_binade(key);
    }
    return binades_[slots_[slot] - 1];
  }
  Binade& add_binade(std::uint32_t key);
  void observe_tiny(double value);
  /// From the most negative to the most positive.
  [[nodiscard]] std::vector<const Binade*> in_order() const;
  [[nodiscard]] int least_scale() const { return static_cast<int>(first_key_ / 2); }

  /// For each key from `first_key_` on, one more than its index in `binades_`, or 0.
  std::vector<std::uint16_t> slots_;
  std::uint32_t first_key_ = 0;
  std::vector<Binade> binades_;
  std::uint64_t zeros_ = 0;
  double min_ = std::numeric_limits<double>::infinity();
  double max_ = -std::numeric_limits<double>::infinity();
};

}  // namespace tw::engine
