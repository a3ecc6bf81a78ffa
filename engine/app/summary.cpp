#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "engine/app/figures.hpp"
#include "engine/app/lost_time.hpp"
#include "engine/app/report.hpp"
#include "engine/output/progress_line.hpp"

namespace tw::engine {
namespace {

using detail::StatisticKind;

constexpr std::size_t kMaxStatistics = 14;
constexpr std::size_t kWidth = 100;

std::string grouped(Int128 number) {
  std::string digits = fmt::format("{}", number);
  const std::ptrdiff_t first = number < 0 ? 1 : 0;
  for (auto at = std::ssize(digits) - 3; at > first; at -= 3) digits.insert(digits.begin() + at, ',');
  return digits;
}

std::string counted(std::uint64_t amount, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(amount), noun, amount == 1 ? "" : "s");
}

std::string_view ending(Outcome outcome) {
  constexpr std::array kPhrases{"ended", "ran out of events", "was stopped", "was interrupted", "failed"};
  return kPhrases.at(static_cast<std::size_t>(outcome));
}

std::string figure(std::optional<double> value) { return value ? fmt::format("{:.5g}", *value) : "-"; }

/// For any statistic but a tally.
std::string single_line(const Report& report, const Statistic& statistic, std::size_t width) {
  const Figures figures = whole_run_figures(report, statistic);
  std::string line =
      fmt::format("  {:{}} {:>13}", statistic.name, width,
                  statistic.kind == StatisticKind::counter ? grouped(figures.count) : figure(figures.value));
  if (statistic.kind == StatisticKind::level)
    line += fmt::format(" on average, {} at the end", figure(figures.final_level));
  const bool help_fits = !statistic.help.empty() && line.size() + 2 + statistic.help.size() <= kWidth;
  return help_fits ? fmt::format("{}  {}\n", line, statistic.help) : line + '\n';
}

/// With as many of the items as fit, and at least one.
std::string list_line(std::string line, const std::vector<std::string>& items) {
  constexpr std::string_view kMore = "  ...";
  for (const std::string& item : items) {
    const std::size_t reserved = &item == &items.back() ? 0 : kMore.size();
    if (&item != items.data() && line.size() + 2 + item.size() + reserved > kWidth) {
      line += kMore;
      break;
    }
    line.append("  ").append(item);
  }
  return line + '\n';
}

std::string histogram_line(const Report& report, const Statistic& statistic, std::size_t width) {
  const std::vector<double>& edges = statistic.tracks.edges;
  const std::vector<std::uint64_t> bins = whole_run_figures(report, statistic).bins;
  std::vector<std::string> items;
  for (std::size_t bin = 0; bin < bins.size(); ++bin) {
    const bool last = bin == edges.size();
    items.push_back(
        fmt::format("{}{}: {}", last ? ">=" : "<", figure(edges[last ? bin - 1 : bin]), grouped(bins[bin])));
  }
  return list_line(fmt::format("  {:{}} {:>13}", statistic.name, width, "by bin"), items);
}

std::string series_line(const Report& report, const Statistic& statistic, std::size_t width) {
  std::vector<std::string> items;
  for (const Figures& period : series_figures(report, statistic)) {
    items.push_back(statistic.kind == StatisticKind::counter ? grouped(period.count) : figure(period.value));
  }
  const std::string label = fmt::format("every {}", figure(statistic.period));
  return list_line(fmt::format("  {:{}} {:>13}", statistic.name, width, label), items);
}

/// Histograms and series get the lines that the statistics themselves leave over.
std::string statistics_lines(const Report& report, std::size_t most) {
  const auto& all = report.model.statistics;
  const auto shown = std::span(all).first(std::min(all.size(), most));
  std::size_t width = 0;
  for (const auto& each : shown) width = std::max(width, each.name.size());

  std::string singles;
  std::string tallies;
  constexpr std::string_view kTallyRow = "  {:{}} {:>13} {:>11} {:>11} {:>11} {:>11} {:>11}\n";
  for (const auto& each : shown) {
    if (each.kind == StatisticKind::tally) {
      const Distribution& values = report.result.statistics.tallies()[each.index];
      if (tallies.empty()) tallies = fmt::format(kTallyRow, "", width, "count", "mean", "stddev", "p50", "p99", "max");
      tallies += fmt::format(kTallyRow, each.name, width, grouped(values.count()), figure(values.mean()),
                             figure(values.stddev()), figure(values.percentile(50)), figure(values.percentile(99)),
                             figure(values.max()));
    } else {
      singles += single_line(report, each, width);
    }
  }
  std::string lists;
  std::size_t wanted = all.size();
  for (const auto& each : all) {
    if (!each.tracks.edges.empty() && ++wanted <= most) lists += histogram_line(report, each, width);
    if (each.period != 0 && ++wanted <= most) lists += series_line(report, each, width);
  }
  return singles + tallies + lists +
         (wanted > most ? fmt::format("  and {} more, which --json writes\n", wanted - most) : "");
}

/// Empty unless much was undone.
std::string culprits_line(const Report& report) {
  constexpr double kEfficientFrom = 0.8;
  constexpr std::size_t kNamed = 3;
  const std::vector<RollbackCause>& causes = report.result.profile.causes;
  if (report.efficiency() >= kEfficientFrom || causes.empty()) return "";
  std::vector<std::string> named;
  for (const RollbackCause& cause : std::span(causes).first(std::min(causes.size(), kNamed))) {
    named.push_back(fmt::format("LP {} ({}) {:.3g}%", cause.lp, report.population.type_name_of(cause.lp),
                                100 * Report::ratio(cause.rollbacks, report.result.counts.rollbacks)));
  }
  return fmt::format("           chief causes of rollbacks: {}\n", fmt::join(named, ", "));
}

std::string describe(const Move& move) {
  const std::string ranks = counted(static_cast<std::uint64_t>(move.active), "rank");
  const std::string_view how = move.kind == MoveKind::start       ? "at the start"
                               : move.kind == MoveKind::migration ? "by migrating LPs"
                                                                  : "by starting again";
  switch (move.reason) {
    case MoveReason::ranks_outnumber_cores:
      return fmt::format("folded onto {} {}, because ranks outnumber the cores", ranks, how);
    case MoveReason::no_parallelism:
      return fmt::format("folded onto {} {}, for want of parallelism", ranks, how);
    case MoveReason::parallelism_appeared:
      return fmt::format("unfolded onto {} {}, because parallelism appeared", ranks, how);
    case MoveReason::trial_undone:
      return fmt::format("went back to {} {}, because that was faster", ranks, how);
    case MoveReason::memory:
      return fmt::format("spread over {} {}, for want of memory", ranks, how);
    case MoveReason::crossing_messages:
      return fmt::format("took a measured placement {}, to keep messages local", how);
    default:
      return fmt::format("took a measured placement {}, to even the load", how);
  }
}

/// The last moves of the whole run; those of groups within a rank are routine. Empty if there was none.
std::string moves_line(const Report& report) {
  constexpr std::size_t kNamed = 2;
  std::vector<std::string> moves;
  for (const Move& move : report.result.profile.moves) {
    if (move.kind != MoveKind::groups) moves.push_back(describe(move));
  }
  if (moves.empty()) return "";
  const std::size_t earlier = moves.size() - std::min(moves.size(), kNamed);
  return fmt::format("  moves    {}{}\n", earlier > 0 ? fmt::format("after {}, ", counted(earlier, "other")) : "",
                     fmt::join(std::span(moves).subspan(earlier), "; then "));
}

/// Empty unless some events ran bare in a parallel run that showed a lookahead.
std::string windows_line(const Report& report) {
  const EngineCounts& counts = report.result.counts;
  const WindowFigures& windows = report.result.profile.windows;
  if (counts.bare == 0 || windows.lookahead.value_or(0) == 0) return "";
  return fmt::format("  windows  lookahead {:.3g}, {:.1f}% of events unlogged, {} {}\n", *windows.lookahead,
                     100 * Report::ratio(counts.bare, counts.processed), grouped(windows.recoveries),
                     windows.recoveries == 1 ? "recovery" : "recoveries");
}

/// Whether workers still outnumbered the cores once ranks had gone to sleep.
bool ended_oversubscribed(const Report& report) {
  const HostShare& host = report.settings.host;
  const bool freed = host.ranks_that_fit > 0 && report.result.profile.awake_ranks <= std::ssize(host.ranks_with_cores);
  return report.settings.oversubscribed && !freed;
}

std::string engine_lines(const Report& report) {
  const Result& result = report.result;
  const RunLayout& layout = report.layout;
  std::string lines = fmt::format("  events   {} committed in {}, {} a second\n", grouped(result.committed),
                                  describe_duration(result.wall_seconds), abbreviate(report.event_rate()));
  const std::string memory = fmt::format("peak memory {} MiB", grouped(result.peak_rss_bytes >> 20));
  if (report.settings.check) lines += "  check    every event did the same when rolled back and run again\n";
  if (layout.sync == "sequential") return lines + fmt::format("  layout   sequential, {}\n", memory);
  lines += fmt::format("  optimism {:.1f}% efficient, {}, {} abandoned, {} suspended\n", 100 * report.efficiency(),
                       counted(result.counts.rollbacks, "rollback"), counted(result.counts.abandoned, "event"),
                       grouped(result.counts.suspended));
  lines += culprits_line(report) + windows_line(report);
  const std::string lost = explain_lost_time(result.profile.workers, ended_oversubscribed(report));
  if (!lost.empty()) lines += fmt::format("  time     {}\n", lost);
  lines += moves_line(report);
  const std::string ranks =
      layout.ranks > 1 ? fmt::format(" on each of {} ranks over {}", layout.ranks, layout.transport) : "";
  return lines + fmt::format("  layout   {}{}, {}\n", counted(layout.threads, "thread"), ranks, memory);
}

/// Empty unless the run is a branch.
std::string branch_line(const Report& report) {
  const std::optional<Branch>& branch = report.result.branch;
  if (!branch) return "";
  std::vector<std::string> changes;
  for (const Branch::Change& each : branch->changes) {
    changes.push_back(fmt::format("{} {} (was {})", each.what, each.to, each.from.value_or("unknown")));
  }
  if (changes.empty()) changes.emplace_back("no change");
  return list_line(fmt::format("  branch   of {} at time {:.10g}:", branch->parent, branch->time), changes);
}

}  // namespace

std::string summary(const Report& report) {
  const std::string branch = branch_line(report);
  const std::size_t optional_lines =
      (moves_line(report).empty() ? 0 : 1) + (windows_line(report).empty() ? 0 : 1) + (branch.empty() ? 0 : 1);
  const std::string statistics = statistics_lines(report, kMaxStatistics - optional_lines);
  return fmt::format("{} {} at time {:.10g} (seed {})\n\n{}{}{}  digest   {:016x}\n", report.model.name,
                     ending(report.result.outcome), report.result.end_time, report.settings.seed, statistics,
                     statistics.empty() ? "" : "\n", branch + engine_lines(report), report.result.digest);
}

}  // namespace tw::engine
