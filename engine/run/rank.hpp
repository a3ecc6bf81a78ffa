// One rank's whole run: construct, simulate, pause and go on, finish.
#pragma once

#include <optional>

#include "engine/balance/group_mover.hpp"
#include "engine/run/control_pass.hpp"
#include "engine/run/ending.hpp"
#include "engine/run/preemption_plan.hpp"
#include "engine/snapshot/snapshots.hpp"

namespace tw::engine {

class SharedDataMonitor;

/// The workers run until a pause, and all that must not race with events is done there. Only then do the ranks talk
/// through collectives.
class Rank {
 public:
  /// Involves no other rank. Throws InputError for a mode that cannot be had, and std::bad_alloc.
  Rank(const Job& job, nic::Clock& clock, ThreadPool& threads, comm::Transport* transport,
       const PreemptionPlan& preemption);

  /// By every rank together. `monitor` is null where several ranks share a process, as in tests.
  Result run(SharedDataMonitor* monitor = nullptr);

  /// For tests: asks for a pause at every chance, and takes the assignment that `choose(groups)` gives.
  void force_migrations(std::function<Assignment(std::uint32_t)> choose) { mover_.force_moves(std::move(choose)); }
  /// For tests: `unreleased_bytes` is set once this object has been destroyed.
  void audit_memory(std::int64_t& unreleased_bytes) { state_.budget.audit(unreleased_bytes); }
  // For tests.
  [[nodiscard]] const RankState& state() const { return state_; }
  [[nodiscard]] ExecutionMode mode() const { return mode_; }

 private:
  // Each of these that may give an ending gives the same on every rank.
  std::optional<Ending> begin();
  void run_until_pause();
  void request_pauses();
  std::optional<Ending> use_pause();
  std::optional<Ending> coast_forward();
  std::optional<Ending> save();
  std::optional<Ending> free_memory();
  [[nodiscard]] ExecutionMode fastest_mode() const;
  Result conclude(Ending ending);

  const Job& job_;
  RankState state_;
  GroupMover mover_;
  MemoryPressure memory_;
  PauseCoordinator pauses_;
  ControlPass control_;
  WorkerSet workers_;
  Snapshots snapshots_;
  ExecutionMode mode_;
  SharedDataMonitor* monitor_ = nullptr;

  /// When the first event ran, or 0 before that; and when the last stretch of events began and ended.
  std::int64_t start_ns_ = 0;
  std::int64_t resumed_ns_ = 0;
  std::int64_t paused_ns_ = 0;
  std::int64_t saved_ns_ = 0;
};

}  // namespace tw::engine
