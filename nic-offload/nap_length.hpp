// How long a progress thread that has no core of its own sleeps between passes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace tw::nic {

/// Also the nap when there is nothing to peek for. Between short events the workers run the passes themselves, and
/// waking this thread only costs them time.
inline constexpr std::int64_t kLongestNapNs = 4'000'000;
inline constexpr std::int64_t kShortestNapNs = 50'000;
/// The time that one waking takes from the worker whose core it uses.
inline constexpr double kWakeCostNs = 12'000;
/// Roughly the share of an event that a timely peek saves.
inline constexpr double kGainFromPeeking = 0.15;

/// Input: E, the expected length of the longest event that the workers are running.
/// Output: the nap, p.
/// Law: waking costs kWakeCostNs / p of a core, and a message that waits p / 2 loses kGainFromPeeking * p / 2E of one.
/// Their sum is least at p = sqrt(2 * kWakeCostNs * E / kGainFromPeeking), which is then kept between the two limits.
/// If p exceeds E, a peek would seldom come before the event's end, so the nap is the longest.
inline std::int64_t nap_length_ns(std::int64_t longest_event_ns) {
  const auto event_ns = static_cast<double>(longest_event_ns);
  const double nap_ns = std::sqrt(2 * kWakeCostNs * event_ns / kGainFromPeeking);
  if (nap_ns > event_ns) return kLongestNapNs;
  return std::clamp(static_cast<std::int64_t>(nap_ns), kShortestNapNs, kLongestNapNs);
}

}  // namespace tw::nic
