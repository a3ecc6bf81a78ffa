#include "engine/app/result_values.hpp"

#include <algorithm>
#include <cereal/types/common.hpp>
#include <cereal/types/map.hpp>
#include <numeric>

#include "engine/app/figures.hpp"
#include "engine/job/collective.hpp"

namespace tw {

struct detail::RunResultAccess {
  static auto& statistics(RunResult& result) { return result.statistics_; }
  static auto& tables(RunResult& result) { return result.tables_; }
};

template <class Archive>
void serialize(Archive& archive, RunResult::Figures& figures) {  // NOLINT(misc-no-recursion): a period has no series
  archive(figures.value, figures.count, figures.stddev, figures.min, figures.max, figures.final, figures.percentiles,
          figures.bins, figures.series);
}

template <class Archive>
void serialize(Archive& archive, RunResult& result) {
  archive(result.outcome, result.end_time, result.digest, result.text, result.warnings, result.json,
          detail::RunResultAccess::statistics(result), detail::RunResultAccess::tables(result));
}

void RunResult::throw_if_failed() const {
  if (outcome == Outcome::failed) throw std::runtime_error("the run failed: " + message);
}

const RunResult::Figures& RunResult::operator[](std::string_view statistic) const {
  throw_if_failed();
  const auto found = statistics_.find(statistic);
  if (found == statistics_.end()) throw std::out_of_range(fmt::format("the model has no result '{}'", statistic));
  return found->second;
}

std::string_view RunResult::table_text(std::uint32_t table) const {
  throw_if_failed();
  if (table >= tables_.size()) {
    throw std::out_of_range("the result has no such table: it is not this model's, or --out has put it in a file");
  }
  return tables_[table];
}

namespace engine {
namespace {

using detail::StatisticKind;

constexpr double kNone = std::numeric_limits<double>::quiet_NaN();

RunResult::Figures values_of(const Statistic& statistic, const Figures& figures) {
  RunResult::Figures values;
  values.value = figures.value.value_or(kNone);
  values.count = static_cast<std::int64_t>(std::clamp<Int128>(figures.count, INT64_MIN, INT64_MAX));
  values.min = figures.min.value_or(kNone);
  values.max = figures.max.value_or(kNone);
  values.bins = figures.bins;
  if (statistic.kind == StatisticKind::level) {
    values.count = 0;
    values.final = figures.final_level;
  }
  return values;
}

void add_distribution(RunResult::Figures& values, const Distribution& observed) {
  if (observed.count() == 0) return;
  values.stddev = observed.stddev().value_or(kNone);
  values.min = observed.min().value_or(kNone);
  values.max = observed.max().value_or(kNone);
  std::array<unsigned, 99> percents{};
  std::iota(percents.begin(), percents.end(), 1);
  values.percentiles = observed.percentiles(percents);
  values.percentiles.insert(values.percentiles.begin(), values.min);
  values.percentiles.push_back(values.max);
}

}  // namespace

RunResult result_values(const Report& report, ValueSink& output) {
  RunResult result;
  // The two enumerations have one order.
  result.outcome = static_cast<RunResult::Outcome>(report.result.outcome);
  result.end_time = report.result.end_time;
  result.digest = report.result.digest;
  result.text = std::move(output.text);
  result.json = results_json(report);
  detail::RunResultAccess::tables(result) = std::move(output.tables);
  for (const Statistic& each : report.model.statistics) {
    RunResult::Figures& values = detail::RunResultAccess::statistics(result)[each.name];
    values = values_of(each, whole_run_figures(report, each));
    if (each.kind == StatisticKind::tally) add_distribution(values, report.result.statistics.tallies()[each.index]);
    if (each.period == 0) continue;
    for (const Figures& period : series_figures(report, each)) values.series.push_back(values_of(each, period));
  }
  return result;
}

void share_values(comm::Cluster& cluster, RunResult& values) { values = from_rank_0(cluster, std::move(values)); }

}  // namespace engine
}  // namespace tw
