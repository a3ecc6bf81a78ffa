// One thread's share of a run: its LPs, and the cycle in which it reads mail, commits, runs events and sends.
#pragma once

#include <optional>
#include <vector>

#include "engine/rollback/recovery_point.hpp"
#include "engine/worker/lp_walker.hpp"
#include "engine/worker/scheduler.hpp"
#include "engine/worker/time_meter.hpp"
#include "nic-offload/control_program.hpp"

namespace tw::engine {

/// Every call is made on the worker's own thread, but for the accessors during a pause.
class alignas(128) Worker {
 public:
  enum class Activity { busy, idle, paused };

  /// `line` may be null; `tick_period_ns` is 0 for no ticks.
  Worker(int index, RankState& rank, nic::ControlProgram& card, preempt::Line* line, std::int64_t tick_period_ns);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// One turn of the cycle. Never waits.
  Activity step();
  /// Before the thread naps.
  void rest() { interrupts_.stop_ticks(); }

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
  [[nodiscard]] bool shares_core() const { return rank_.shares_cores; }
  [[nodiscard]] const Router& router() const { return router_; }
  WorkerRecords& records() { return records_; }
  [[nodiscard]] WorkerTime time_spent() const;
  /// About what stragglers and anti-messages have cost, which a better placement might save.
  [[nodiscard]] std::int64_t rollback_ns() const;

 private:
  /// Whether nothing waits for a pass of the control program.
  bool can_skip_turn();
  /// Returns whether there was any mail.
  bool receive();
  /// Returns whether it has something to publish.
  bool commit();
  Scheduler::Outcome run_batch(HoldReason& reason);
  void publish();
  Activity pause();
  [[nodiscard]] Optimism::Totals optimism_totals() const;

  RankState& rank_;
  Mailbox& mailbox_;
  nic::ControlProgram& card_;
  int index_;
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
  TimeMeter meter_;
};

}  // namespace tw::engine
