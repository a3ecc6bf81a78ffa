// How a rank gives way as it nears its memory limit.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace tw::engine {

/// Input: the bytes in use, and the baseline, which is what was left when a pause last freed all that it could.
/// Output: whether memory is short, what speculation may hold, when to pause and trim, and how long to stay in
/// low-memory mode.
/// Law: memory is short above 15/16 of the limit, or above halfway from the baseline to the limit if that is higher. A
/// shortage that lasts is cached memory, or a baseline that has grown, so it earns a pause that trims the caches and
/// measures the baseline again. So does use well below a baseline that still restricts speculation. The wait for that,
/// and the stay in low-memory mode after running out, each double when they recur soon, and else halve.
class MemoryPressure {
 public:
  explicit MemoryPressure(std::uint64_t limit_bytes) : limit_bytes_(limit_bytes) { set_baseline(0); }

  // From any thread. What these read changes only in a pause.

  [[nodiscard]] bool is_short(std::uint64_t used_bytes) const { return used_bytes > short_above_bytes_; }
  /// For the uncommitted events of all the rank's workers.
  [[nodiscard]] std::uint64_t speculation_bytes() const { return speculation_bytes_; }
  [[nodiscard]] std::int64_t low_memory_stay_ns() const { return low_memory_stay_ns_; }

  // By the progress thread.

  /// From time to time while the workers speculate.
  bool wants_trim(std::int64_t now_ns, std::uint64_t used_bytes) {
    const bool baseline_has_fallen = speculation_bytes_ < limit_bytes_ / kSpeculationParts &&
                                     used_bytes + limit_bytes_ / kShortParts < baseline_bytes_;
    if (!is_short(used_bytes) && !baseline_has_fallen) {
      stale_since_ns_.reset();
      return false;
    }
    if (!stale_since_ns_) stale_since_ns_ = now_ns;
    return now_ns - *stale_since_ns_ >= trim_wait_ns_;
  }
  /// After a pause that freed all that it could, took `pause_ns`, and ended a stretch of `ran_ns`.
  void note_trimmed(std::uint64_t baseline_bytes, std::int64_t ran_ns, std::int64_t pause_ns) {
    set_baseline(baseline_bytes);
    stale_since_ns_.reset();
    const std::int64_t shortest_ns = std::max(kShortestTrimWaitNs, kWaitPerPause * pause_ns);
    trim_wait_ns_ = back_off(trim_wait_ns_, ran_ns, shortest_ns, kMostTrimBackoff * shortest_ns);
  }
  /// When a rank has passed its limit, or a certain event has found no room, after running for `ran_ns`.
  void note_ran_out(std::int64_t ran_ns) {
    low_memory_stay_ns_ = back_off(low_memory_stay_ns_, ran_ns, kShortestStayNs, kLongestStayNs);
  }

 private:
  /// Memory is short within the last of this many parts of the limit.
  static constexpr std::uint64_t kShortParts = 16;
  /// Speculation may hold at most one of this many parts.
  static constexpr std::uint64_t kSpeculationParts = 4;
  static constexpr std::int64_t kShortestTrimWaitNs = 20'000'000;
  /// The wait is at least this many times what the last trim cost, which bounds the share of the run that trims take.
  static constexpr std::int64_t kWaitPerPause = 8;
  static constexpr std::int64_t kMostTrimBackoff = 32;
  static constexpr std::int64_t kShortestStayNs = 1'000'000;
  static constexpr std::int64_t kLongestStayNs = 10'000'000'000;
  /// Something recurs soon if it does within this many of its waits.
  static constexpr std::int64_t kSoonWaits = 4;

  static std::int64_t back_off(std::int64_t wait_ns, std::int64_t ran_ns, std::int64_t least_ns, std::int64_t most_ns) {
    return std::clamp(ran_ns < kSoonWaits * wait_ns ? 2 * wait_ns : wait_ns / 2, least_ns, most_ns);
  }
  void set_baseline(std::uint64_t bytes) {
    baseline_bytes_ = bytes = std::min(bytes, limit_bytes_);
    short_above_bytes_ = std::max(limit_bytes_ - limit_bytes_ / kShortParts, bytes + (limit_bytes_ - bytes) / 2);
    speculation_bytes_ = std::min(limit_bytes_ / kSpeculationParts, short_above_bytes_ - bytes);
  }

  std::uint64_t limit_bytes_;
  std::uint64_t baseline_bytes_ = 0;
  std::uint64_t short_above_bytes_ = 0;
  std::uint64_t speculation_bytes_ = 0;
  /// Since when the use has called for a trim.
  std::optional<std::int64_t> stale_since_ns_;
  std::int64_t trim_wait_ns_ = kShortestTrimWaitNs;
  std::int64_t low_memory_stay_ns_ = 0;
};

}  // namespace tw::engine
