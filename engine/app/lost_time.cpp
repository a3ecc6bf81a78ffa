#include "engine/app/lost_time.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace tw::engine {
namespace {

/// In a shorter run, starting and ending are most of the time.
constexpr double kShortestRunNs = 100e6;
/// Work is uneven if one worker runs events for this many times as long as another.
constexpr double kUnevenFactor = 2;

struct Shares {
  double whole_ns = 0;
  double running_ns = 0;
  double rolling_back_ns = 0;
};

Shares shares_of(const WorkerTime& time) {
  Shares shares;
  shares.whole_ns = static_cast<double>(time.busy_ns + time.waiting_ns + time.held_back(HoldReason::pause));
  shares.running_ns =
      std::max(0.0, shares.whole_ns - std::accumulate(time.held_back_ns.begin(), time.held_back_ns.end(), 0.0));
  // The engine's own work is taken to be undone in the same proportion as that of the handlers.
  const double coasting_ns = std::min(shares.running_ns, static_cast<double>(time.coasting_ns));
  const double undone =
      time.event_ns > 0 ? static_cast<double>(time.undone_ns) / static_cast<double>(time.event_ns) : 0;
  shares.rolling_back_ns = coasting_ns + undone * (shares.running_ns - coasting_ns);
  return shares;
}

std::string_view cause_of_holding(const WorkerTime& sum, bool oversubscribed, bool uneven) {
  // A worker that waits for another is held by its window if it has events, and has none otherwise.
  WorkerTime merged = sum;
  merged.held_back(HoldReason::window) += std::exchange(merged.held_back(HoldReason::no_events), 0);
  switch (static_cast<HoldReason>(std::ranges::max_element(merged.held_back_ns) - merged.held_back_ns.begin())) {
    case HoldReason::memory:
      return "memory is short; raise --memory-limit";
    case HoldReason::credit:
      return "the network cannot keep up with the events between ranks";
    case HoldReason::output:
      return "the disk or pipe cannot keep up with the output";
    case HoldReason::pause:
      return "pauses for snapshots, memory or moves of LPs are too frequent";
    default:
      break;
  }
  if (oversubscribed) return "workers outnumber the cores";
  return uneven ? "some workers have much more work than others" : "too few events can run at the same time";
}

}  // namespace

std::string explain_lost_time(std::span<const WorkerTime> workers, bool oversubscribed) {
  WorkerTime sum;
  Shares all;
  std::vector<double> useful_shares;
  for (const WorkerTime& time : workers) {
    const Shares shares = shares_of(time);
    if (shares.whole_ns < kShortestRunNs) continue;
    all.whole_ns += shares.whole_ns;
    all.running_ns += shares.running_ns;
    all.rolling_back_ns += shares.rolling_back_ns;
    useful_shares.push_back((shares.running_ns - shares.rolling_back_ns) / shares.whole_ns);
    sum.merge(time);
  }
  const double held_ns = all.whole_ns - all.running_ns;
  if (useful_shares.size() < 2 || 2 * (held_ns + all.rolling_back_ns) <= all.whole_ns) return "";

  const auto [least, most] = std::ranges::minmax(useful_shares);
  const std::string_view cause = all.rolling_back_ns > held_ns
                                     ? "stragglers undo much of the work"
                                     : cause_of_holding(sum, oversubscribed, most > kUnevenFactor * least);
  return fmt::format("{:.0f}% held back, {:.0f}% rolling back: {}", 100 * held_ns / all.whole_ns,
                     100 * all.rolling_back_ns / all.whole_ns, cause);
}

}  // namespace tw::engine
