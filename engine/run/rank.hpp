// One rank's run under one placement: construct, simulate, pause and go on, and then finish or hand over.
#pragma once

#include <climits>
#include <optional>

#include "engine/run/carryover.hpp"
#include "engine/run/ending.hpp"
#include "engine/run/preemption_plan.hpp"
#include "engine/run/safe_windows.hpp"

namespace tw::engine {

/// The workers run until a pause, and all that must not race with events is done there. The ranks talk through
/// collectives only in a pause of them all.
class Rank {
 public:
  /// Involves no other rank. Throws InputError for a mode that cannot be had, and std::bad_alloc.
  Rank(const Job& job, Carryover& carryover, nic::Clock& clock, ThreadPool& threads, Transports transports,
       const PreemptionPlan& preemption);

  /// By every rank together. Gives nothing if the run is to go on under the carryover's new placement.
  std::optional<Result> run();

  /// For tests: asks for a pause at every chance, and takes the assignment that `choose(groups)` gives.
  void force_migrations(std::function<Assignment(std::uint32_t)> choose, int times = INT_MAX) {
    mover_.force_moves(std::move(choose), times);
  }
  /// For tests: `unreleased_bytes` is set once this object has been destroyed.
  void audit_memory(std::int64_t& unreleased_bytes) { state_.budget.audit(unreleased_bytes); }
  // For tests.
  [[nodiscard]] const RankState& state() const { return state_; }
  [[nodiscard]] ExecutionMode mode() const { return mode_; }
  [[nodiscard]] std::uint64_t committed() const { return control_.gvt().committed(); }
  [[nodiscard]] std::uint64_t gvt_rounds() const { return control_.gvt().rounds(); }
  Carryover& carryover() { return carryover_; }

 private:
  // Each of these that may give an ending gives the same on every rank.
  std::optional<Ending> begin();
  void start_clock();
  void run_until_pause();
  void run_workers();
  void request_pauses();
  /// Returns whether any moved.
  bool move_groups();
  void note_move(MoveKind kind, MoveReason reason, std::size_t active);
  std::optional<Ending> use_pause();
  std::optional<Ending> recover();
  /// Whether memory has run out: not lately, in the last stretch of events, or in one shortly before.
  enum class Shortage { none, fresh, recent };
  std::optional<Ending> choose_mode(Shortage shortage = Shortage::none);
  std::optional<Ending> coast_forward();
  /// `at` is empty unless the run has just reached `snapshot_at`.
  std::optional<Ending> save(std::optional<Time> at = std::nullopt);
  std::optional<Ending> free_memory();
  [[nodiscard]] ExecutionMode fastest_mode();
  /// Takes `change`, if the constructors may be run again.
  void propose(std::optional<PlacementChange> change);
  std::optional<Ending> hand_over();
  /// Leaves this object's figures to the next one.
  void retire(MoveKind arrival);
  void add_figures_to_carryover();
  Result conclude(Ending ending);

  const Job& job_;
  Carryover& carryover_;
  RankState state_;
  GroupMover mover_;
  MemoryPressure memory_;
  PauseCoordinator pauses_;
  OutputRelay output_;
  ControlPass control_;
  WorkerSet workers_;
  SleepingRanks sleepers_;
  SafeWindows windows_;

  ExecutionMode mode_ = ExecutionMode::optimistic;
  bool has_run_ = false;
  /// When the last stretch of events began, and the pause of all ranks that ended it.
  std::int64_t resumed_ns_ = 0;
  PauseFacts pause_;
  std::optional<PlacementChange> change_;
  /// Whether the run is to start again under the same placement, as a recovery.
  bool starts_again_ = false;
  /// Whether groups have moved on this rank since the windows were last planned.
  bool groups_moved_ = false;
  /// Whether the last pause changed nothing that load sharing measures.
  bool pause_was_routine_ = false;
};

}  // namespace tw::engine
