// Which tracks of the Statistics each counter, tally and level adds to.
#pragma once

#include <algorithm>
#include <cstdint>
#include <tw/types.hpp>
#include <vector>

namespace tw::engine {

/// A track whose period k lasts from `start_of(k)` until `start_of(k + 1)`.
struct SeriesTrack {
  static constexpr std::uint32_t kMostPeriods = 10'000;

  std::uint32_t track;
  Time period;

  [[nodiscard]] Time start_of(std::uint32_t index) const { return index * period; }
  /// `kMostPeriods` for every time beyond the last period.
  [[nodiscard]] std::uint32_t period_at(Time time) const {
    if (time >= start_of(kMostPeriods)) return kMostPeriods;
    // The quotient and the starts are both rounded, and may disagree by one.
    const auto index = static_cast<std::uint32_t>(time / period);
    if (time < start_of(index)) return index - 1;
    return time < start_of(index + 1) ? index : index + 1;
  }
};

/// Those of one statistic.
struct Tracks {
  /// The two periods of `whole_run`.
  static constexpr std::uint16_t kWarmUp = 0;
  static constexpr std::uint16_t kAfterWarmUp = 1;
  static constexpr std::size_t kMostEdges = 1000;

  /// Only a level and a tally with a histogram have this one.
  std::uint32_t whole_run = 0;
  /// Of the histogram, if there is one.
  std::vector<double> edges;
  /// The statistic's own series, and those that ratios need, one for each length of period.
  std::vector<SeriesTrack> series;

  [[nodiscard]] std::int64_t bin_of(double value) const {
    return std::ranges::upper_bound(edges, value) - edges.begin();
  }
};

/// Each list is indexed by handle.
struct TrackPlan {
  std::vector<Tracks> counters;
  std::vector<Tracks> tallies;
  std::vector<Tracks> levels;
};

}  // namespace tw::engine
