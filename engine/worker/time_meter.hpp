// Divides a worker's wall time among what it was doing.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "engine/job/profile.hpp"

namespace tw::engine {

/// The clock is read once a step. The time from one reading to the next, with any nap in it, goes to the earlier step.
class TimeMeter {
 public:
  [[nodiscard]] std::int64_t step_start_ns() const { return now_ns_; }
  [[nodiscard]] const WorkerTime& time() const { return time_; }
  /// In steps that ran an event.
  [[nodiscard]] std::int64_t running_ns() const { return running_ns_; }

  void begin_step(std::int64_t now_ns) {
    const std::int64_t elapsed_ns = now_ns - std::exchange(now_ns_, now_ns);
    (std::exchange(idle_, false) ? time_.waiting_ns : time_.busy_ns) += elapsed_ns;
    if (const std::optional<HoldReason> reason = std::exchange(held_, std::nullopt)) {
      time_.held_back(*reason) += elapsed_ns;
    } else {
      running_ns_ += elapsed_ns;
      time_.load.add(now_ns - elapsed_ns - start_ns_, now_ns - start_ns_);
    }
  }
  /// `held` is empty if the step ran an event. `idle` says that it did nothing at all.
  void end_step(std::optional<HoldReason> held, bool idle) {
    held_ = held;
    idle_ = idle;
  }

  /// Adds parts of the busy time, which are measured elsewhere.
  void add_work(std::int64_t event_ns, std::int64_t undone_ns, std::int64_t coasting_ns) {
    time_.event_ns += event_ns;
    time_.undone_ns += undone_ns;
    time_.coasting_ns += coasting_ns;
  }

  /// In place of `end_step`.
  void pause() { paused_ = true; }
  /// A worker that slept through the last stretch of the run, having no LPs, was not held back by this pause.
  void resume(std::int64_t now_ns, std::int64_t start_ns) {
    start_ns_ = start_ns;
    if (std::exchange(paused_, false)) time_.held_back(HoldReason::pause) += now_ns - now_ns_;
    now_ns_ = now_ns;
  }

 private:
  WorkerTime time_;
  std::int64_t running_ns_ = 0;
  std::int64_t start_ns_ = 0;
  std::int64_t now_ns_ = 0;
  std::optional<HoldReason> held_;
  bool idle_ = false;
  bool paused_ = false;
};

}  // namespace tw::engine
