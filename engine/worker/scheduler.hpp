// Chooses a worker's next event.
#pragma once

#include <functional>

#include "engine/worker/executor.hpp"
#include "engine/worker/throttle.hpp"

namespace tw::engine {

/// Takes the pending messages lowest key first. It annihilates anti-messages with their twins, rolls an LP back for a
/// straggler, and gives each event to the Executor, until the batch is spent or the Bound stops it.
class Scheduler {
 public:
  /// What one batch came to, beyond the events and rollbacks that the worker's counts show.
  struct Outcome {
    /// The least pending key may have changed.
    bool changed = false;
    bool resumed = false;
    /// The Bound stopped it.
    bool held_back = false;
    /// It ended by parking an event.
    bool interrupted = false;
  };

  Scheduler(RankState& rank, PendingSet& pending, Executor& executor, Tracer& tracer);

  /// After each change of the LPs that the worker owns.
  void set_lp_count(std::size_t lps);
  Outcome run_batch(const Bound& bound, std::int64_t now_ns);

 private:
  enum class Admission { run, look_again, stop };

  /// Runs on the executor's fiber.
  template <class EventKind>
  void dispatch(EventKind kind);
  Admission admit(const Event& next);
  void annihilate();
  void prefetch(const LpRecord& running, LpId id) const;

  const LpTable& lps_;
  PendingSet& pending_;
  Executor& executor_;
  Tracer& tracer_;
  const Time& pause_time_;
  bool prefetching_ = false;
  std::function<void()> dispatch_;

  Bound bound_;
  /// An event before this time needs no `admit`, unless it is a straggler.
  Time fast_before_ = 0;
  Outcome outcome_;
};

}  // namespace tw::engine
