// From what was measured to the settings that are printed.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "tools/calibrate/probe.hpp"

namespace tw::calibrate {

struct Suggestion {
  std::int64_t tick_period_ns;
  double latency_ns;
  /// Why a setting is not what was measured.
  std::vector<std::string> notes = {};
};

/// Input: the cost of each tick period, shortest first; the latency of an IPI; the most that ticks may cost, and
/// whether the user said so; and the engine's own figures.
/// Output: the settings.
/// Law: the shortest period that costs no more than that, and the latency. A measurement errs upward, through other
/// work on the host and the time that the probe takes to leave its loop. So neither setting is above the engine's,
/// which would preempt less than no calibration does. Only a limit that the user gave can lengthen the period.
inline Suggestion suggest(std::span<const TickCost> costs, double latency_ns, double most_overhead, bool user_set_limit,
                          const Suggestion& defaults) {
  const auto affordable =
      std::ranges::find_if(costs, [&](const TickCost& each) { return each.overhead <= most_overhead; });
  Suggestion chosen{affordable != costs.end() ? affordable->period_ns : costs.back().period_ns, latency_ns};
  if (chosen.tick_period_ns > defaults.tick_period_ns && !user_set_limit) {
    chosen.tick_period_ns = defaults.tick_period_ns;
    chosen.notes.emplace_back(
        "Ticks cost more here than the engine assumes. Its period is kept; to lengthen it, give --overhead-percent.");
  } else if (affordable == costs.end()) {
    chosen.notes.emplace_back("No period costs so little, so this is the longest.");
  }
  if (latency_ns > defaults.latency_ns) {
    chosen.latency_ns = defaults.latency_ns;
    chosen.notes.emplace_back(
        "IPIs took longer than the engine assumes. Its latency is kept, since a longer one sends fewer.");
  }
  return chosen;
}

}  // namespace tw::calibrate
