// A worker's activations: the one that runs, those parked midway through an event, and spares.
#pragma once

#include <memory>
#include <vector>

#include "engine/rollback/rollback_log.hpp"
#include "engine/worker/activation.hpp"
#include "engine/worker/rank_state.hpp"

namespace tw::engine {

/// The measurement of one event.
struct EventTiming {
  bool on = false;
  std::int64_t start_ns = 0;
  std::int64_t expected_ns = 0;
};

/// An event that was interrupted, and waits on its fiber to be resumed or abandoned.
struct ParkedEvent {
  Event event;
  EventTiming timing;
  std::int64_t parked_ns;
  /// Whether another event has run meanwhile.
  bool overtaken;
  RollbackLog::SavedEntry entry;
  std::unique_ptr<Activation> activation;

  [[nodiscard]] std::int64_t run_ns() const { return parked_ns - timing.start_ns; }
};

/// An event is started only if it is below every parked one, so the parked events form a stack with the most urgent on
/// top, and no LP has two.
class FiberPool {
 public:
  /// Throws std::bad_alloc.
  FiberPool(RankState& rank, Account& account);

  /// The activation that is running, or has just been left.
  [[nodiscard]] Activation& current() const { return *current_; }
  /// Makes sure that there is a current one. Returns false if that needs a parked event to be abandoned.
  [[nodiscard]] bool acquire();

  [[nodiscard]] bool has_parked() const { return !parked_.empty(); }
  // These two need a parked event.
  [[nodiscard]] ParkedEvent& most_urgent() { return parked_.back(); }
  [[nodiscard]] const ParkedEvent& least_urgent() const { return parked_.front(); }
  /// The LP's parked event, or null.
  [[nodiscard]] const ParkedEvent* find(LpId lp) const;

  /// Parks the current activation. The caller fills in the rest.
  ParkedEvent& park();
  /// Makes the most urgent parked activation the current one.
  void unpark();
  /// Discards what the event had staged, and makes its activation a spare.
  void abandon(const ParkedEvent& parked);

 private:
  [[nodiscard]] std::unique_ptr<Activation> make_activation() const;

  std::unique_ptr<Activation> current_;
  std::vector<ParkedEvent> parked_;
  std::vector<std::unique_ptr<Activation>> spares_;
  RankState& rank_;
  Account& account_;
};

}  // namespace tw::engine
