// What one statistic gained in one period of virtual time.
#pragma once

#include <limits>
#include <optional>
#include <tw/detail/event.hpp>
#include <vector>

#include "engine/output/exact_sum.hpp"

namespace tw::engine {

/// Every member is an exact sum, a minimum or a maximum, so the order of additions and merges does not matter.
struct PeriodTotals {
  /// A counter's sum, or the number of a tally's observations.
  Int128 count = 0;
  /// Of a tally's observations, or of a level's changes.
  ExactSum sum;
  /// Of each change of a level times the time at which it was made.
  ExactSum timed_sum;
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
  /// A histogram's counts, up to the last that is not 0.
  std::vector<std::uint64_t> bins;

  void apply(const detail::Effect& effect, Time now);
  void merge(const PeriodTotals& other);

  // Each figure is the double nearest to the true value.

  /// Empty without observations.
  [[nodiscard]] std::optional<double> tally_mean() const;
  /// Weighted by time, for a period from `start` to `end` in which the level began at `before`. Empty if it has no
  /// length.
  [[nodiscard]] std::optional<double> level_mean(const ExactSum& before, Time start, Time end) const;
  [[nodiscard]] double final_level(const ExactSum& before) const;

  void encode(detail::Writer& writer) const;
  /// Throws std::runtime_error.
  static PeriodTotals decode(detail::Reader& reader);
};

/// The totals of one statistic in successive periods, up to the last that it touched.
using Track = std::vector<PeriodTotals>;

}  // namespace tw::engine
