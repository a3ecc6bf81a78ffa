// Decides how far a worker may run.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/job/profile.hpp"
#include "engine/worker/batch_budget.hpp"
#include "engine/worker/execution_mode.hpp"
#include "engine/worker/gvt_result.hpp"
#include "engine/worker/optimism.hpp"

namespace tw::engine {

/// The limits of one batch of events.
struct Bound {
  /// Below the time of every event.
  static constexpr Time kNoWindow = -1;

  /// Events up to this time may run.
  Time window_end = kNoWindow;
  /// So may the event at GVT, whatever the window. That keeps the run alive. Only an empty batch stops it.
  Key gvt = kFirstKey;
  BatchBudget batch;
  /// What a worker waits for if this bound stops it.
  HoldReason reason = HoldReason::window;
  /// The oldest entry of the log has run so far ahead that it must be rolled back to free the rest.
  bool roll_back_oldest = false;

  [[nodiscard]] bool allows(const Key& key) const { return key.time <= window_end || key <= gvt; }
};

/// Input: the last GVT result, and how full the worker's log and the rank's output queue are.
/// Output: a Bound, with its reason.
/// Law: the first of these that applies. While text cannot be written, nothing runs. A sequential worker has no
/// limit. Within a safe window, a batch covers part of the window, so that other workers need not wait for its end.
/// Only the event at GVT runs while memory or credit is short, Optimism is suspended, or much text waits for an earlier
/// event's. While the log is full, so do the events below its oldest entry. Otherwise Optimism's window holds.
class Throttle {
 public:
  struct Input {
    GvtResult gvt_result;
    bool output_queue_full = false;
    /// The worker's least pending event.
    Key next = kLastKey;
    /// The log's entries, what they and any parked events hold, and the entry that ran first.
    std::size_t logged_events = 0;
    std::size_t logged_bytes = 0;
    Key oldest_logged = kLastKey;
    double mean_event_ns = 0;
  };

  /// `shares_cores` says that the host's workers outnumber its cores.
  Throttle(bool several_ranks, bool shares_cores)
      : optimism_(several_ranks, shares_cores), several_ranks_(several_ranks) {}

  Bound bound(const Input& input);
  /// How far past this worker's next event the others can be running.
  [[nodiscard]] Time reach() const;

  /// Whether a worker whose next event is at `next` can run a good part of a batch without a newer result. It then
  /// leaves the GVT round, which costs many cache misses, to a worker that would wait anyway.
  [[nodiscard]] bool has_room(const GvtResult& result, Time next) const;

  /// With each new GVT result. Returns whether the worker should now free the checkpoints that it can.
  bool adapt(const GvtResult& result, const Optimism::Totals& totals, double mean_event_ns);
  /// Once a pause has taken back all speculation.
  void pause(const Optimism::Totals& totals);
  void resume(const ExecutionPlan& plan, const Optimism::Totals& totals);

 private:
  Bound bound_for_mode(const Input& input);
  void limit_to_safe_window(const Input& input, Bound& bound) const;
  void limit_to_log(const Input& input, Bound& bound);

  Optimism optimism_;
  bool several_ranks_;
  ExecutionPlan plan_;
  std::int64_t last_relief_ns_ = 0;
};

}  // namespace tw::engine
