#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/run/option_values.hpp"
#include "engine/run/report.hpp"
#include "engine/run/version.hpp"

namespace tw::engine {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormat = 1;

/// JSON has no infinity.
Json real(std::optional<double> number) {
  if (!number) return nullptr;
  return std::isinf(*number) ? Json(*number > 0 ? "inf" : "-inf") : Json(*number);
}

/// Beyond 64 bits it is a string of digits, which no reader rounds.
Json whole(Int128 number) {
  if (number < INT64_MIN || number > UINT64_MAX) return fmt::format("{}", number);
  return number < 0 ? Json(static_cast<std::int64_t>(number)) : Json(static_cast<std::uint64_t>(number));
}

Json parameter(const detail::OptionSpec& option) {
  Json values = Json::array();
  for (const detail::Value& value : option.get()) {
    if (option.kind == detail::ValueKind::boolean) {
      values.push_back(value.number != 0);
    } else if (option.kind == detail::ValueKind::integer) {
      values.push_back(whole(static_cast<Int128>(value.number)));
    } else if (option.kind == detail::ValueKind::real) {
      values.push_back(real(real_of(option, value)));
    } else {
      values.push_back(value.text);
    }
  }
  return option.list ? values : values.front();
}

Json tally(const Distribution& values) {
  return {{"count", values.count()},
          {"mean", real(values.mean())},
          {"stddev", real(values.stddev())},
          {"min", real(values.min())},
          {"max", real(values.max())},
          {"p50", real(values.percentile(50))},
          {"p90", real(values.percentile(90))},
          {"p99", real(values.percentile(99))}};
}

Json layout(const RunLayout& ran) {
  return {{"ranks", ran.ranks},           {"threads", ran.threads},  {"sync", ran.sync},
          {"transport", ran.transport},   {"preempt", ran.preempt},  {"interrupts", ran.interrupts},
          {"checkpoint", ran.checkpoint}, {"progress", ran.progress}};
}

Json engine_figures(const Report& report) {
  const Result& result = report.result;
  const EngineCounts& counts = result.counts;
  Json figures{{"committed", result.committed},
               {"processed", counts.processed},
               {"wall_seconds", result.wall_seconds},
               {"event_rate", report.event_rate()},
               {"efficiency", report.efficiency()},
               {"rollbacks", counts.rollbacks},
               {"rollback_frequency", Report::ratio(counts.rollbacks, counts.processed)},
               {"revoked_per_committed", Report::ratio(counts.revoked, report.committed())},
               {"preempted_fraction", Report::ratio(counts.preempted_rollbacks, counts.rollbacks)},
               {"peeks", counts.peeks},
               {"peek_hits", counts.peek_hits},
               {"ticks", counts.ticks},
               {"ipis_sent", counts.ipis_sent},
               {"ipis_skipped", counts.ipis_skipped},
               {"abandoned", counts.abandoned},
               {"suspended", counts.suspended},
               {"resumed", counts.resumed},
               {"faults_contained", counts.faults_contained},
               {"checkpoint_bytes", counts.checkpoint_bytes},
               {"migrations", counts.migrations},
               {"pages_moved", counts.pages_moved},
               {"peak_rss_bytes", result.peak_rss_bytes}};
  if (report.layout.checkpoint == "pebs") figures["pebs_missed_chunks"] = counts.pebs_missed_chunks;
  return figures;
}

}  // namespace

std::string results_json(const Report& report) {
  Json parameters = Json::object();
  for (const detail::OptionSpec& option : report.model.model_options) {
    parameters[option.flag.substr(2)] = parameter(option);
  }
  const Statistics& statistics = report.result.statistics;
  Json results = Json::object();
  for (const auto& each : report.model.statistics) {
    results[each.name] =
        each.is_tally ? tally(statistics.tallies()[each.index]) : whole(statistics.counters()[each.index]);
  }
  const Json document{{"format", kFormat},
                      {"model", report.model.name},
                      {"version", version()},
                      {"seed", report.seed},
                      {"parameters", parameters},
                      {"outcome", report.outcome()},
                      {"end_time", real(report.result.end_time)},
                      {"digest", fmt::format("{:016x}", report.result.digest)},
                      {"results", results},
                      {"layout", layout(report.layout)},
                      {"engine", engine_figures(report)}};
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace tw::engine
