#include "engine/app/figures.hpp"

#include <algorithm>
#include <cmath>

namespace tw::engine {
namespace {

using detail::StatisticKind;

PeriodTotals totals_in(std::span<const PeriodTotals> track, std::size_t period) {
  return period < track.size() ? track[period] : PeriodTotals{};
}

std::vector<std::uint64_t> bins_of(const Statistic& statistic, const PeriodTotals& totals) {
  std::vector<std::uint64_t> bins = totals.bins;
  bins.resize(statistic.tracks.edges.empty() ? 0 : statistic.tracks.edges.size() + 1);
  return bins;
}

Figures ratio_of(const Figures& numerator, const Figures& denominator) {
  Figures ratio;
  if (numerator.value && denominator.value && *denominator.value != 0) {
    const double quotient = *numerator.value / *denominator.value;
    if (!std::isnan(quotient)) ratio.value = quotient;
  }
  return ratio;
}

/// `before` is the sum of the earlier periods.
Figures figures_of(const Statistic& statistic, const PeriodTotals& totals, const ExactSum& before, Time start,
                   Time end) {
  Figures figures;
  figures.count = totals.count;
  if (statistic.kind == StatisticKind::counter) {
    figures.value = static_cast<double>(totals.count);
  } else if (statistic.kind == StatisticKind::level) {
    figures.value = totals.level_mean(before, start, end);
    figures.final_level = totals.final_level(before);
  } else if (totals.count > 0) {
    figures.value = totals.tally_mean();
    figures.min = totals.min;
    figures.max = totals.max;
  }
  figures.bins = bins_of(statistic, totals);
  return figures;
}

std::vector<Figures> figures_by_period(const Report& report, const Statistic& statistic, Time period) {
  const SeriesTrack& series = *std::ranges::find(statistic.tracks.series, period, &SeriesTrack::period);
  const auto track = report.result.statistics.track(series.track);
  const Time end = report.result.end_time;
  std::vector<Figures> all;
  ExactSum before;
  for (std::uint32_t index = 0; index < SeriesTrack::kMostPeriods; ++index) {
    const Time next = series.start_of(index + 1);
    PeriodTotals totals = totals_in(track, index);
    if (next == end) totals.merge(totals_in(track, index + 1));
    all.push_back(figures_of(statistic, totals, before, series.start_of(index), std::min(next, end)));
    if (next >= end) break;
    before.merge(totals.sum);
  }
  return all;
}

}  // namespace

Figures whole_run_figures(const Report& report, const Statistic& statistic) {
  if (statistic.kind == StatisticKind::ratio) {
    return ratio_of(whole_run_figures(report, report.model.statistics[statistic.operands[0]]),
                    whole_run_figures(report, report.model.statistics[statistic.operands[1]]));
  }
  const Statistics& statistics = report.result.statistics;
  const auto track = statistics.track(statistic.tracks.whole_run);
  if (statistic.kind == StatisticKind::level) {
    return figures_of(statistic, totals_in(track, Tracks::kAfterWarmUp), totals_in(track, Tracks::kWarmUp).sum,
                      report.settings.warmup, report.result.end_time);
  }
  Figures figures;
  if (statistic.kind == StatisticKind::counter) {
    figures.count = statistics.counters()[statistic.index];
    figures.value = static_cast<double>(figures.count);
  } else {
    figures.count = statistics.tallies()[statistic.index].count();
    figures.value = statistics.tallies()[statistic.index].mean();
    figures.bins = bins_of(statistic, totals_in(track, Tracks::kAfterWarmUp));
  }
  return figures;
}

std::vector<Figures> series_figures(const Report& report, const Statistic& statistic) {
  if (statistic.kind != StatisticKind::ratio) return figures_by_period(report, statistic, statistic.period);
  const auto operand = [&](std::size_t which) {
    return figures_by_period(report, report.model.statistics[statistic.operands.at(which)], statistic.period);
  };
  std::vector<Figures> ratios = operand(0);
  std::ranges::transform(ratios, operand(1), ratios.begin(), ratio_of);
  return ratios;
}

const Statistic* first_overlong_series(const detail::Declarations& model, Time end_time) {
  const auto found = std::ranges::find_if(model.statistics, [&](const Statistic& each) {
    return each.period != 0 && end_time > SeriesTrack{0, each.period}.start_of(SeriesTrack::kMostPeriods);
  });
  return found == model.statistics.end() ? nullptr : &*found;
}

}  // namespace tw::engine
