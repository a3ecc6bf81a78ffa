// Counters, tallies and tracks whose values do not depend on the order or grouping of their inputs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/output/distribution.hpp"
#include "engine/output/period_totals.hpp"

namespace tw::engine {

struct TrackPlan;

class Statistics {
 public:
  Statistics() = default;
  Statistics(std::size_t counters, std::size_t tallies) : counters_(counters), tallies_(tallies) {}

  void count(std::uint32_t counter, std::int64_t amount) { counters_[counter] += amount; }
  /// `value` is finite. Allocates when the tally first meets a value of this sign and exponent.
  void observe(std::uint32_t tally, double value) { tallies_[tally].observe(value); }
  /// For an effect on a period, made at time `now`. Allocates when the period is first met.
  void add_to_track(const detail::Effect& effect, Time now);
  /// Grows to hold as much as `other`.
  void merge(const Statistics& other);
  /// Leaves what there would be had all so far happened in the warm-up. `plan` is null if there are no tracks.
  void restart(const TrackPlan* plan);

  /// 128 bits, which 2^64 additions cannot overflow.
  [[nodiscard]] const std::vector<Int128>& counters() const { return counters_; }
  [[nodiscard]] const std::vector<Distribution>& tallies() const { return tallies_; }
  /// Empty if nothing was added to it.
  [[nodiscard]] std::span<const PeriodTotals> track(std::uint32_t index) const {
    return index < tracks_.size() ? std::span{tracks_[index]} : std::span<const PeriodTotals>{};
  }

  /// Equal statistics give equal bytes, on every host and in every later release.
  [[nodiscard]] std::vector<std::byte> encode() const;
  /// Throws std::runtime_error on bytes that `encode` could not have written. There is no checksum.
  static Statistics decode(std::span<const std::byte> bytes);

 private:
  std::vector<Int128> counters_;
  std::vector<Distribution> tallies_;
  std::vector<Track> tracks_;
};

}  // namespace tw::engine
