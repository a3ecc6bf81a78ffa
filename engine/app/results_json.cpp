#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "engine/app/figures.hpp"
#include "engine/app/option_values.hpp"
#include "engine/app/report.hpp"
#include "engine/app/version.hpp"

namespace tw::engine {
namespace {

using Json = nlohmann::ordered_json;
using detail::StatisticKind;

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

/// An object with room for `members`, which `append` adds.
Json object_for(std::size_t members) {
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(members);
  return object;
}

/// `key` is new. The subscript operator would compare it with every key so far.
Json& append(Json& object, const std::string& key, Json value) {
  return object.get_ref<Json::object_t&>().emplace_back(key, std::move(value)).second;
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

Json result_of(const Report& report, const Statistic& statistic) {
  if (statistic.kind == StatisticKind::tally) return tally(report.result.statistics.tallies()[statistic.index]);
  const Figures figures = whole_run_figures(report, statistic);
  if (statistic.kind == StatisticKind::counter) return whole(figures.count);
  if (statistic.kind == StatisticKind::ratio) return {{"ratio", real(figures.value)}};
  return {{"mean", real(figures.value)}, {"final", real(figures.final_level)}};
}

Json histograms(const Report& report) {
  Json all = Json::object();
  for (const Statistic& each : report.model.statistics) {
    if (each.tracks.edges.empty()) continue;
    append(all, each.name, {{"edges", each.tracks.edges}, {"counts", whole_run_figures(report, each).bins}});
  }
  return all;
}

Json series(const Report& report, const Statistic& statistic) {
  Json columns{{"period", statistic.period}};
  for (const Figures& period : series_figures(report, statistic)) {
    if (statistic.kind == StatisticKind::counter) {
      columns["total"].push_back(whole(period.count));
    } else if (statistic.kind == StatisticKind::ratio) {
      columns["ratio"].push_back(real(period.value));
    } else if (statistic.kind == StatisticKind::level) {
      columns["mean"].push_back(real(period.value));
      columns["final"].push_back(real(period.final_level));
    } else {
      columns["count"].push_back(whole(period.count));
      columns["mean"].push_back(real(period.value));
      columns["min"].push_back(real(period.min));
      columns["max"].push_back(real(period.max));
      if (!period.bins.empty()) columns["bins"].push_back(Json(period.bins));
    }
  }
  return columns;
}

Json all_series(const Report& report) {
  Json all = Json::object();
  for (const Statistic& each : report.model.statistics) {
    if (each.period != 0) append(all, each.name, series(report, each));
  }
  return all;
}

Json branch(const Branch& origin) {
  Json changes = Json::object();
  for (const Branch::Change& each : origin.changes) {
    changes[each.what] = {{"from", each.from ? Json(*each.from) : Json()}, {"to", each.to}};
  }
  return {{"parent", origin.parent},
          {"time", origin.time},
          {"digest", fmt::format("{:016x}", origin.digest)},
          {"changes", changes}};
}

Json layout(const RunLayout& ran) {
  return {{"ranks", ran.ranks},           {"threads", ran.threads},   {"sync", ran.sync},
          {"transport", ran.transport},   {"preempt", ran.preempt},   {"interrupts", ran.interrupts},
          {"checkpoint", ran.checkpoint}, {"progress", ran.progress}, {"channels", ran.channels}};
}

Json mechanisms(const EngineCounts& counts) {
  Json checkpoints = Json::object();
  for (std::size_t method = 0; method < kCheckpointMethodNames.size(); ++method)
    checkpoints[kCheckpointMethodNames[method]] = counts.checkpoints[method];
  return {{"preempt", {{"poll", counts.left_at_poll}, {"tick", counts.left_at_tick}, {"ipi", counts.left_at_ipi}}},
          {"checkpoint", checkpoints},
          {"numa", counts.placed_by_node != 0}};
}

Json engine_figures(const Report& report) {
  const Result& result = report.result;
  const EngineCounts& counts = result.counts;
  const WindowFigures& windows = result.profile.windows;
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
               {"steals", counts.steals},
               {"pages_moved", counts.pages_moved},
               {"bare_events", counts.bare},
               {"lookahead", real(windows.lookahead)},
               {"recoveries", windows.recoveries},
               {"recovery_seconds", windows.lost_seconds},
               {"recovery_point_seconds", windows.copying_seconds},
               {"peak_rss_bytes", result.peak_rss_bytes}};
  if (report.layout.checkpoint == "pebs") figures["pebs_missed_chunks"] = counts.pebs_missed_chunks;
  return figures;
}

Json percentiles(const Report& report) {
  std::array<unsigned, 99> percents{};
  std::iota(percents.begin(), percents.end(), 1);
  Json all = object_for(report.model.count(StatisticKind::tally));
  for (const auto& each : report.model.statistics) {
    if (each.kind != StatisticKind::tally) continue;
    const Distribution& values = report.result.statistics.tallies()[each.index];
    Json& list = append(all, each.name, Json::array());
    if (values.count() == 0) continue;
    list.push_back(real(values.min()));
    for (const double value : values.percentiles(percents)) list.push_back(real(value));
    list.push_back(real(values.max()));
  }
  return all;
}

Json progress(const Profile& profile) {
  const auto column = [&](auto member) {
    Json values = Json::array();
    for (const ProgressReport& point : profile.progress) values.push_back(point.*member);
    return values;
  };
  return {{"wall_seconds", column(&ProgressReport::wall_seconds)},
          {"gvt", column(&ProgressReport::gvt)},
          {"committed", column(&ProgressReport::committed)},
          {"processed", column(&ProgressReport::processed)}};
}

/// The width to which every worker's bins are brought.
std::int64_t load_bin_ns(const Result& result) {
  LoadSeries all;
  all.widen_to(static_cast<std::int64_t>(result.wall_seconds * 1e9));
  for (const WorkerTime& time : result.profile.workers) all.merge(time.load);
  return all.bin_ns();
}

/// In hundredths, which keeps the file short. The last bin ends with the run.
Json load(LoadSeries series, std::int64_t bin_ns, std::int64_t wall_ns) {
  series.widen_to(bin_ns * static_cast<std::int64_t>(LoadSeries::kBins));
  Json shares = Json::array();
  for (std::int64_t left_ns = wall_ns; left_ns > 0; left_ns -= bin_ns) {
    const double share = Report::ratio(series.running_ns(shares.size()), std::min(bin_ns, left_ns));
    shares.push_back(std::round(100 * std::min(share, 1.0)) / 100);
  }
  return shares;
}

Json workers(const Report& report) {
  const auto seconds = [](std::int64_t ns) { return static_cast<double>(std::max<std::int64_t>(ns, 0)) / 1e9; };
  const auto wall_ns = static_cast<std::int64_t>(report.result.wall_seconds * 1e9);
  const auto threads = static_cast<std::size_t>(report.layout.threads);
  const std::int64_t bin_ns = load_bin_ns(report.result);
  Json all = Json::array();
  for (const WorkerTime& time : report.result.profile.workers) {
    // Samples of very short events overstate them by the cost of the clock.
    const std::int64_t event_ns = std::min(time.event_ns, time.busy_ns);
    const auto undone_ns =
        static_cast<std::int64_t>(static_cast<double>(event_ns) * Report::ratio(time.undone_ns, time.event_ns));
    Json held_back = Json::object();
    for (std::size_t reason = 0; reason < kHoldReasonNames.size(); ++reason) {
      held_back[kHoldReasonNames[reason]] = seconds(time.held_back_ns[reason]);
    }
    all.push_back({{"rank", all.size() / threads},
                   {"worker", all.size() % threads},
                   {"useful_seconds", seconds(event_ns - undone_ns)},
                   {"undone_seconds", seconds(undone_ns)},
                   {"engine_seconds", seconds(time.busy_ns - event_ns)},
                   {"waiting_seconds", seconds(time.waiting_ns)},
                   {"asleep_seconds", seconds(wall_ns - time.busy_ns - time.waiting_ns)},
                   {"seconds_held_back", held_back},
                   {"load", load(time.load, bin_ns, wall_ns)}});
  }
  return all;
}

Json rollback_causes(const Report& report) {
  Json all = Json::array();
  for (const RollbackCause& cause : report.result.profile.causes) {
    all.push_back(
        {{"lp", cause.lp}, {"lp_type", report.population.type_name_of(cause.lp)}, {"rollbacks", cause.rollbacks}});
  }
  return all;
}

Json moves(const Result& result) {
  // In the order of MoveKind and of MoveReason.
  constexpr std::array kKinds{"start", "groups", "migration", "restart"};
  constexpr std::array kReasons{"uneven_load",  "crossing_messages", "fewer_workers",         "more_workers",
                                "trial_undone", "no_parallelism",    "ranks_outnumber_cores", "parallelism_appeared",
                                "memory",       "stealing_began",    "stealing_ended"};
  const Time start = result.profile.progress.empty() ? 0 : result.profile.progress.front().gvt;
  Json all = Json::array();
  for (const Move& move : result.profile.moves) {
    // GVT has no value before its first round, and is infinite once no event is left.
    Json entry{{"wall_seconds", move.wall_seconds},
               {"gvt", std::min(std::max(move.gvt, start), result.end_time)},
               {"kind", kKinds.at(static_cast<std::size_t>(move.kind))},
               {"reason", kReasons.at(static_cast<std::size_t>(move.reason))}};
    if (move.kind == MoveKind::groups) entry["rank"] = move.rank;
    entry[move.kind == MoveKind::groups ? "active_workers" : "awake_ranks"] = move.active;
    all.push_back(entry);
  }
  return all;
}

Json placement(const Result& result) {
  // Events that are still pending at the end are counted too, so those sent can outnumber those committed.
  const auto share = [&](std::uint64_t sent) {
    return std::min(1.0, Report::ratio(sent, result.counts.committed_as_placed));
  };
  return {{"awake_ranks", result.profile.awake_ranks},
          {"between_workers", share(result.counts.between_workers)},
          {"between_ranks", share(result.counts.between_ranks)},
          {"load_bin_seconds", static_cast<double>(load_bin_ns(result)) / 1e9},
          {"moves", moves(result)}};
}

std::string dump(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// A further field of the document, with one line for each of its members, so that series do not bury the rest.
std::string compact_field(std::string_view name, const Json& value) {
  std::string lines;
  for (const auto& [key, member] : value.items()) {
    lines +=
        fmt::format("{}\n    {}{}", lines.empty() ? "" : ",", value.is_object() ? dump(key) + ": " : "", dump(member));
  }
  const std::string_view brackets = value.is_object() ? "{}" : "[]";
  return fmt::format(",\n  \"{}\": {}{}{}{}", name, brackets[0], lines, lines.empty() ? "" : "\n  ", brackets[1]);
}

}  // namespace

std::string results_json(const Report& report) {
  Json parameters = Json::object();
  for (const detail::OptionSpec& option : report.model.model_options) {
    parameters[option.flag.substr(2)] = parameter(option);
  }
  Json results = object_for(report.model.statistics.size());
  for (const auto& each : report.model.statistics) append(results, each.name, result_of(report, each));
  const Json document{{"format", kFormat},
                      {"model", report.model.name},
                      {"version", version()},
                      {"seed", report.settings.seed},
                      {"warmup", real(report.settings.warmup)},
                      {"parameters", parameters},
                      {"outcome", report.outcome()},
                      {"end_time", real(report.result.end_time)},
                      {"digest", fmt::format("{:016x}", report.result.digest)},
                      {"results", std::move(results)},
                      {"warnings", report.warnings},
                      {"layout", layout(report.layout)},
                      {"engine", engine_figures(report)}};
  std::string text = dump(document, 2);
  text.resize(text.rfind('\n'));
  if (report.result.branch) text += compact_field("branch", branch(*report.result.branch));
  return text + compact_field("percentiles", percentiles(report)) + compact_field("histograms", histograms(report)) +
         compact_field("series", all_series(report)) + compact_field("progress", progress(report.result.profile)) +
         compact_field("workers", workers(report)) + compact_field("rollback_causes", rollback_causes(report)) +
         compact_field("placement", placement(report.result)) +
         compact_field("mechanisms", mechanisms(report.result.counts)) + "\n}\n";
}

}  // namespace tw::engine
