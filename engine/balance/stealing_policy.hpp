// Decides whether a rank's threads should take work from each other.
#pragma once

#include <algorithm>
#include <cstdint>

namespace tw::engine {

/// Input: the rank's committed events and their work, over periods of at least `kShortestPeriodNs` and some events.
/// Output: whether the workers should form a pool.
/// Law: a pool begins if events are long enough to repay choosing a worker for each, and the work keeps less than
/// `kBusyShare` of the threads busy. It ends if events fall to half that length, or if even then they run one at a
/// time. Each pool that ends makes the next wait longer.
class StealingPolicy {
 public:
  /// Sums since the start.
  struct Progress {
    std::int64_t now_ns = 0;
    std::uint64_t committed = 0;
    std::uint64_t work_ns = 0;
  };

  StealingPolicy(int threads, int pooled_workers)
      : threads_(threads), long_event_ns_(std::max(kLongEventNs, kSearchNsPerWorker * pooled_workers)) {}

  [[nodiscard]] bool stealing() const { return stealing_; }
  /// After every pause.
  void restart(const Progress& progress) { then_ = progress; }
  [[nodiscard]] bool due(std::int64_t now_ns, std::uint64_t committed) const {
    const std::uint64_t events = (stealing_ ? kEventsEachInAPool : kEventsEach) * static_cast<std::uint64_t>(threads_);
    return now_ns - then_.now_ns >= kShortestPeriodNs && committed >= then_.committed + events;
  }
  /// When `due`. Returns whether `stealing` has changed.
  bool consider(const Progress& now) {
    const auto work_ns = static_cast<double>(now.work_ns - then_.work_ns);
    const double event_ns = work_ns / static_cast<double>(now.committed - then_.committed);
    const double parallelism = work_ns / static_cast<double>(now.now_ns - then_.now_ns);
    then_ = now;
    if (!stealing_) {
      return stealing_ =
                 now.now_ns >= not_before_ns_ && event_ns >= long_event_ns_ && parallelism < kBusyShare * threads_;
    }
    if (event_ns >= long_event_ns_ / 2 && parallelism > 1) return false;
    wait_ns_ = std::clamp(kBackoff * wait_ns_, kFirstWaitNs, kLongestWaitNs);
    not_before_ns_ = now.now_ns + wait_ns_;
    stealing_ = false;
    return true;
  }

 private:
  /// Choosing a worker and moving its cache lines take about a twentieth of this.
  static constexpr double kLongEventNs = 20'000;
  static constexpr double kSearchNsPerWorker = 250;
  static constexpr double kBusyShare = 0.9;
  static constexpr std::int64_t kShortestPeriodNs = 4'000'000;
  static constexpr std::uint64_t kEventsEach = 16;
  static constexpr std::uint64_t kEventsEachInAPool = 256;
  static constexpr std::int64_t kFirstWaitNs = 250'000'000;
  static constexpr std::int64_t kLongestWaitNs = 60'000'000'000;
  static constexpr std::int64_t kBackoff = 4;

  int threads_;
  double long_event_ns_;
  bool stealing_ = false;
  Progress then_;
  std::int64_t wait_ns_ = 0;
  std::int64_t not_before_ns_ = 0;
};

}  // namespace tw::engine
