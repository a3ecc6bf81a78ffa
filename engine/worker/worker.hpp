// Runs one block of LPs, lowest key first.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/worker/handlers.hpp"
#include "engine/worker/optimism.hpp"
#include "engine/worker/rank_state.hpp"
#include "engine/worker/speculation.hpp"
#include "engine/worker/tracer.hpp"
#include "nic-offload/control_program.hpp"
#include "nic-offload/tick_policy.hpp"

namespace tw::engine {

/// What the constructors or the `finish` calls of one worker's LPs produced, in id order, up to the first that failed.
struct PhaseResult {
  std::vector<std::pair<LpId, Effect>> effects;
  OutputBatch output;
  std::optional<Halt> halt;
  bool stopping = false;
};

struct Visitor {
  std::function<void(LpId, const LpRecord&)> before;
  /// Runs as the LP's own code: it allocates in the LP's arena, and its faults are contained.
  std::function<void(void* object, const detail::LpType&)> as_lp;
  std::function<void()> after;
};

/// Every call is made on the worker's own thread, but for the accessors during a pause.
///
/// worker.cpp has the housekeeping around the dispatch loop,
/// dispatch.cpp the loop, preemption.cpp what follows when it is left midway, and pause.cpp the calls for pauses.
class alignas(128) Worker {
 public:
  enum class Activity { busy, idle, paused };

  /// `line` may be null; `tick_period_ns` is 0 for no ticks.
  Worker(int index, RankState& rank_state, nic::ControlProgram& card, preempt::Line* line, std::int64_t tick_period_ns);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// Reads the mail, commits, runs a batch of events, and sends. Never waits.
  Activity step();
  /// Before the thread naps.
  void rest() { set_ticks(0); }

  // While paused, when nothing is speculative and nothing is in flight.

  /// When `resuming` a snapshot, what the constructors send, count and write is discarded.
  PhaseResult construct(bool resuming);
  PhaseResult finish(Time now);
  /// Visits each LP in turn, and stops at the first failure.
  std::optional<Halt> visit(const Visitor& visitor);
  /// Frees what can go without running any of the model's code.
  void drop_checkpoints();
  /// Brings every LP's state up to date, and drops all checkpoints.
  std::optional<Halt> settle();
  /// Takes in the mail and removes all that has been revoked: what is left are the sequential run's pending events.
  PendingSet& tidy_pending();
  /// After the table has changed: mails away the events of the LPs that are no longer this worker's.
  void take_ownership();
  /// Takes in the mail and publishes, so that a GVT round may follow.
  void prepare_to_run();

  /// The failed or stopping event that the last pause found to be certain.
  [[nodiscard]] const std::optional<Halt>& halt() const { return certain_halt_; }
  [[nodiscard]] IdRange ids() const { return router_.own(); }
  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] static std::uint64_t ticks() { return preempt::this_thread.ticks.load(std::memory_order_relaxed); }
  CommittedTotals& totals() { return totals_; }
  Account& account() { return account_; }
  [[nodiscard]] const EngineCounts& counts() const { return counts_; }
  [[nodiscard]] const Tracer& tracer() const { return tracer_; }
  [[nodiscard]] WorkerTime time_spent() const;

 private:
  enum class Admission { run, look_again, stop };

  /// The measurement of the running event.
  struct Timing {
    bool on = false;
    bool armed = false;
    std::int64_t start_ns = 0;
    std::int64_t expected_ns = 0;
  };

  /// An event left midway. Each is more urgent than those parked before it.
  struct Parked {
    std::unique_ptr<Activation> activation;
    /// Its open log entry, with the state that follows.
    alignas(LogEntry) std::array<std::byte, sizeof(LogEntry) + LogEntry::kMaxStateBytes> entry;
    Event event;
    Timing timing;
    std::int64_t parked_ns;
    /// Whether another event has run meanwhile.
    bool overtaken;
  };

  // worker.cpp
  bool receive();
  void obey_verdict();
  void relieve_memory();
  void set_bounds();
  void publish();
  Activity pause();
  void set_ticks(std::int64_t period_ns);
  [[nodiscard]] Optimism::Totals optimism_totals() const;
  [[nodiscard]] Key commit_bound() const;
  [[nodiscard]] bool logging() const { return rank_state_.mode == ExecutionMode::optimistic; }

  // dispatch.cpp
  void dispatch();
  template <bool Logged>
  void dispatch_loop();
  Admission admit(const Event& next);
  Admission meet_anti_message();
  void roll_back(LpId lp, const Key& from);
  bool begin_timing(const Handler& handler, const Event& next);
  std::uint32_t end_timing(Handler& handler, LpId lp);
  void prefetch_histories() const;
  void run_with_history(Activation& activation, LpRecord& lp, const Handler& handler);
  /// Restores the LP and replays its history, but for the last `events_to_spare`.
  void coast(Activation& activation, const LpRecord& lp, History& history, std::size_t events_to_spare);
  void take_extras(Activation& activation);
  void spend(std::int64_t ns) {
    if ((time_left_ns_ -= ns) <= 0) events_left_ = 0;
  }

  // preemption.cpp
  preempt::Exit run();
  preempt::Exit resume();
  void park();
  void fail();
  void abandon(std::size_t parked_index);
  bool abandon_parked(LpId lp);
  void arm(const Event& event);
  void disarm();
  void warn_if_stuck(const Parked& parked);
  std::unique_ptr<Activation> spare_activation();
  [[nodiscard]] Halt describe(const Activation::Failure& failure, const Key& key, LpId lp,
                              std::string_view where) const;

  // pause.cpp
  template <class Code>
  std::optional<Halt> perform(Activation::Phase phase, std::string_view name, Time now, PhaseResult* ceremony,
                              Code code);

  RankState& rank_state_;
  const Settings& settings_;
  LpTable& lps_;
  Mailbox& mailbox_;
  ChunkPool& pool_;
  nic::ControlProgram& card_;
  nic::Port& port_;
  preempt::Line* line_;
  int index_;

  Account account_;
  EngineCounts counts_;
  CommittedTotals totals_;
  PendingSet pending_;
  Router router_;
  Speculation speculation_;
  Handlers handlers_;
  Optimism optimism_;
  nic::TickPolicy tick_policy_;
  std::int64_t tick_period_ns_ = 0;

  // The bounds of this step's batch.
  /// Events from this time on need `admit`.
  Time fence_ = 0;
  /// Events up to this time are within the window.
  Time window_end_ = 0;
  int events_left_ = 0;
  std::int64_t time_left_ns_ = 0;
  int until_sample_ = 1;
  bool prefetching_ = false;
  bool held_back_ = false;
  std::uint64_t processed_before_step_ = 0;

  GvtResult verdict_;
  std::uint64_t verdict_seen_ = 0;
  std::optional<Halt> certain_halt_;
  bool changed_ = false;
  std::int64_t now_ns_ = 0;
  std::int64_t held_back_ns_ = 0;
  std::int64_t recovery_ns_ = 0;
  std::int64_t last_relief_ns_ = 0;

  std::unique_ptr<Activation> current_;
  Timing timing_;
  std::vector<Parked> parked_;
  std::vector<std::unique_ptr<Activation>> spares_;
  Key warned_about_ = kLastKey;
  std::function<void()> dispatch_body_;

  Tracer tracer_;
  WorkerTime time_;
  bool was_idle_ = false;
};

}  // namespace tw::engine
