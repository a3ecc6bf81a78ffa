// How many events one LP runs between two checkpoints.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "engine/queue/keys.hpp"

namespace tw::engine {

/// Input: what a checkpoint and an event cost, the size of the state, and the LP's recent events and rollbacks.
/// Output: the interval n.
/// Law: n costs checkpoint / n for each event, and n / 2 events of coasting forward for each rollback, so the best is
/// sqrt(2 * checkpoint / (event * rollback rate)). It is cut to about the number of events that weigh as much as the
/// state, since they are all kept for coasting.
class CheckpointInterval {
 public:
  struct Costs {
    double checkpoint_ns;
    double event_ns;
    /// Rollbacks for each event, over the worker's LPs. It stands in until the LP has a record of its own.
    double worker_rollback_rate;
  };

  [[nodiscard]] std::uint32_t events() const { return events_; }
  void note_event() { ++recent_events_; }
  void note_rollback() { ++recent_rollbacks_; }

  /// After each checkpoint.
  void adapt(const Costs& costs, std::size_t state_bytes) {
    if (recent_events_ > std::max(kRememberedEvents, kRememberedIntervals * static_cast<float>(events_))) {
      recent_events_ /= 2;
      recent_rollbacks_ /= 2;
    }
    const double rollback_rate =
        (recent_rollbacks_ + kWorkerRateEvents * costs.worker_rollback_rate) / (recent_events_ + kWorkerRateEvents);
    const double best = std::sqrt(2 * costs.checkpoint_ns / (costs.event_ns * rollback_rate));
    const std::size_t weight = state_bytes / sizeof(Event);
    const std::size_t longest =
        std::clamp<std::size_t>(std::max(weight, std::min(2 * weight, kSmallStateEvents)), 1, kLongestEvents);
    events_ = static_cast<std::uint32_t>(std::clamp(best + 0.5, 1.0, static_cast<double>(longest)));
  }

 private:
  /// The worker's rollback rate counts for as much as this many of the LP's own events.
  static constexpr double kWorkerRateEvents = 64;
  /// The LP's record is halved once it is longer than both of these.
  static constexpr float kRememberedEvents = 1024;
  static constexpr float kRememberedIntervals = 16;
  /// Up to this many events may weigh twice the state.
  static constexpr std::size_t kSmallStateEvents = 48;
  static constexpr std::size_t kLongestEvents = 16384;

  std::uint32_t events_ = 1;
  float recent_events_ = 0;
  float recent_rollbacks_ = 0;
};

}  // namespace tw::engine
