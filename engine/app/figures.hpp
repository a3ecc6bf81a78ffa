// The figures of levels, ratios, histograms and series, from the exact sums that a run has left.
#pragma once

#include <optional>
#include <vector>

#include "engine/app/report.hpp"

namespace tw::engine {

using Statistic = detail::Declarations::Statistic;

/// What a statistic came to in one stretch of time.
struct Figures {
  /// A counter's sum, the mean of a tally or a level, or a ratio. Empty where there is nothing to divide by.
  std::optional<double> value;
  /// A counter's sum in full, or the number of a tally's observations.
  Int128 count = 0;
  /// These two are only worked out for a period of a series.
  std::optional<double> min;
  std::optional<double> max;
  double final_level = 0;
  /// One more than the histogram has edges; empty without a histogram.
  std::vector<std::uint64_t> bins;
};

/// From the warm-up to the end of the run.
Figures whole_run_figures(const Report& report, const Statistic& statistic);
/// For each period of its series that began before the run ended, and at least one. The last ends with the run, and
/// includes that instant.
std::vector<Figures> series_figures(const Report& report, const Statistic& statistic);

/// The first statistic whose series cannot hold the periods up to `end_time`, or null.
const Statistic* first_overlong_series(const detail::Declarations& model, Time end_time);

}  // namespace tw::engine
