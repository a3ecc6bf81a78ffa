// A share of a rank's LPs, and the cycle in which it reads mail, commits, runs events and sends.
#pragma once

#include <optional>
#include <vector>

#include "engine/rollback/recovery_point.hpp"
#include "engine/worker/lp_walker.hpp"
#include "engine/worker/scheduler.hpp"
#include "engine/worker/seat.hpp"
#include "nic-offload/control_program.hpp"

namespace tw::engine {

/// Every call is made on the thread whose seat it has, but for the accessors during a pause.
class alignas(128) Worker {
 public:
  enum class Activity { busy, idle, paused };
  enum class Duty { run_events, commit_only };
  struct Step {
    Activity activity;
    /// Empty if it ran an event.
    std::optional<HoldReason> held;
    /// Whether its next step might run an event with no newer GVT result and no mail.
    bool changed = false;
  };

  /// `tick_period_ns` is 0 for no ticks.
  Worker(int index, RankState& rank, nic::ControlProgram& card, Seat& seat, std::int64_t tick_period_ns);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// One turn of the cycle. Never waits.
  Step step(Duty duty = Duty::run_events);

  // For a WorkerPool.

  /// Not while it has a parked event, unless the seat is the same.
  void take_seat(Seat& seat);
  /// Adds the time that its events have taken since the last call to its seat's.
  void report_work();
  /// Of its earliest event, parked or pending.
  [[nodiscard]] Time next_time();
  [[nodiscard]] bool has_parked() const { return executor_.has_parked(); }
  [[nodiscard]] bool has_uncommitted() const { return executor_.log().size() != 0; }
  /// Of the last GVT result that it has read.
  [[nodiscard]] std::uint64_t gvt_version() const { return gvt_result_seen_; }

  // While paused, when nothing is speculative and nothing is in flight.

  LpWalker& walker() { return walker_; }
  /// Frees every checkpoint that can go without running any of the model's code.
  void drop_checkpoints();
  /// Takes in the mail and removes all that has been revoked: what is left are the sequential run's pending events.
  PendingSet& tidy_pending();
  /// After the partition has changed: mails away the events of the LPs that are no longer this worker's.
  void adopt_assignment();
  /// Replaces its share of the recovery point. Returns false if there is no room. `drop_checkpoints` drops it.
  [[nodiscard]] bool save_recovery_point();
  /// A recovery: every worker does the first, and then every worker the second.
  void discard_pending();
  void restore_recovery_point();
  /// Takes in the mail and publishes, so that a GVT round may follow.
  void prepare_to_run(const ExecutionPlan& plan);

  /// The failed or stopping event that the last pause found to be certain.
  [[nodiscard]] const std::optional<Halt>& halt() const { return certain_halt_; }
  [[nodiscard]] const std::vector<IdRange>& ids() const { return ids_; }
  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] const Router& router() const { return router_; }
  WorkerRecords& records() { return records_; }
  /// About what stragglers and anti-messages have cost, which a better placement might save.
  [[nodiscard]] std::int64_t rollback_ns() const;

 private:
  /// Returns whether anything moved.
  bool take_turn(bool ran, bool interrupted);
  /// Whether nothing waits for a pass of the control program.
  bool can_skip_turn();
  /// Returns whether there was any mail.
  bool receive();
  /// Returns whether it has something to publish.
  bool commit();
  Scheduler::Outcome run_batch(HoldReason& reason);
  /// Messages that are more than `reach` past its next event may be held back.
  void publish(Time reach = kNever);
  void pause();
  [[nodiscard]] Optimism::Totals optimism_totals() const;

  RankState& rank_;
  Mailbox& mailbox_;
  nic::ControlProgram& card_;
  int index_;
  int channel_;
  Seat* seat_;
  std::vector<IdRange> ids_;
  GvtResult gvt_result_;
  std::uint64_t gvt_result_seen_ = 0;
  std::optional<Halt> certain_halt_;

  WorkerRecords records_;
  PendingSet pending_;
  Router router_;
  Interrupts interrupts_;
  Executor executor_;
  Scheduler scheduler_;
  Throttle throttle_;
  LpWalker walker_;
  RecoveryPoint recovery_point_;

  /// Its seat's, except in a pool, where the worker's time is not its thread's.
  TimeMeter* meter_;
  TimeMeter pooled_meter_;
  /// With the present meter's, all of its running time.
  std::int64_t running_before_ns_ = 0;
  /// What `report_work` has reported.
  std::int64_t reported_event_ns_ = 0;
  std::int64_t reported_undone_ns_ = 0;
  std::int64_t reported_coasting_ns_ = 0;
  std::int64_t turn_gap_ns_ = 0;
  std::int64_t next_turn_ns_ = 0;
};

}  // namespace tw::engine
