// Runs one event at a time, and takes events back.
#pragma once

#include <functional>
#include <optional>

#include "engine/rollback/rollback_log.hpp"
#include "engine/worker/batch_budget.hpp"
#include "engine/worker/checkpointer.hpp"
#include "engine/worker/conflict_counter.hpp"
#include "engine/worker/fiber_pool.hpp"
#include "engine/worker/interrupts.hpp"
#include "engine/worker/worker_records.hpp"

namespace tw::engine {

/// A logged event can be rolled back until it commits. A bare event is not logged, and is added to the totals as it
/// ends. It is either known to be certain, or *guessed* to be, within a safe window; then only a recovery of the whole
/// run can take it back. No other class knows which kind an event is.
///
/// Events run on a fiber, inside the loop that is given to `start`. So a handler is a plain call, and can still be left
/// midway, by a fault or an interrupt.
class Executor {
 public:
  /// The parts of the worker that an event touches.
  struct Parts {
    WorkerRecords& records;
    PendingSet& pending;
    Router& router;
    Interrupts& interrupts;
    const Mailbox& mailbox;
    /// The worker's copy, which changes between batches.
    const GvtResult& gvt_result;
  };

  /// Throws std::bad_alloc.
  Executor(RankState& rank, const Parts& parts);

  /// Only in a pause.
  void set_mode(ExecutionMode mode) {
    logged_ = mode == ExecutionMode::optimistic;
    certain_ = !speculates(mode);
    last_guessed_ = kFirstKey;
    fetches_mail_ = rank_.others_are_awake() && rank_.job.settings.progress == Progress::shared;
  }
  /// Before mail is read.
  void note_mail(Time least) { conflicts_.note_mail(least); }

  // Entering the fiber. If an event is left midway, it has been parked, or has become a halt, when these return.

  /// Runs `loop` on a free fiber. `now_ns` stands in for the start of an event that is parked without being timed.
  preempt::Exit start(std::function<void()>& loop, std::int64_t now_ns);
  /// Whether the most urgent parked event goes before the pending event with this key.
  [[nodiscard]] bool resumes_before(const Key& key) {
    return fibers_.has_parked() && (!logged_ || parked_key() <= key);
  }
  /// Goes on with that event, in the loop that began it.
  preempt::Exit resume();

  // On the fiber.

  /// Calls `loop(kind)`, which passes `kind` back to the functions that take one. So the loop is compiled for each kind
  /// of event, without knowing either.
  template <class Loop>
  void with_kind(Loop loop) {
    logged_ ? loop(Logged{}) : loop(Bare{});
  }
  /// A quick test, before `is_straggler`.
  template <class EventKind>
  [[nodiscard]] static bool may_be_straggler(EventKind /*kind*/, const LpRecord& lp, const Event& event) {
    return std::is_same_v<EventKind, Logged> && event.key.time <= lp.last_time;
  }
  [[nodiscard]] Activation& activation() const { return fibers_.current(); }
  [[nodiscard]] Handler& handler_of(const LpRecord& lp, const Event& event) { return handlers_.of(lp, event); }
  /// Returns false if the worker should send and read its mail first. Otherwise `run` must follow.
  [[nodiscard]] bool prepare(const Handler& handler, const Event& event, const BatchBudget& batch) {
    if (!handlers_.times_next_call(handler)) [[likely]] {
      return true;
    }
    return begin_timing(handler, event, batch);
  }
  /// Runs the event that is loaded in `activation`. The fiber may be parked meanwhile, and other events run, so the
  /// caller must hold no reference into the queue.
  template <class EventKind>
  [[gnu::always_inline]] void run(EventKind kind, Activation& activation, LpRecord& lp, Handler& handler,
                                  BatchBudget& batch) {
    ++records_.counts.processed;
    run_as(kind, activation, lp, handler, batch);
  }
  /// For the LP that is about to run, and those of the next events in the queue.
  void prefetch_histories(LpId running, const PendingSet& pending) const {
    rank_.histories.prefetch(running, pending, logged_);
  }
  /// Takes a cancellation and its timer, which have met at the head of the queue.
  void run_cancellation(const Event& message) { log_.log_inert(message); }
  /// Notes that an event is about to run ahead of the most urgent parked one.
  void overtake_parked();
  /// Fails an event without running it. Returns false, and does nothing, while the event might yet be revoked.
  bool refuse(const Event& event, std::string_view why);

  // Taking back.

  /// Whether a message with this key has come too late for the guessed events.
  [[nodiscard]] bool is_surprise(const Key& key) const { return key < last_guessed_; }
  /// Whether the LP must be rolled back before the event runs.
  [[nodiscard]] bool is_straggler(const Event& event) const;
  /// Whether the event that `anti_message` revokes has run, or is parked.
  [[nodiscard]] bool has_run_twin_of(const Event& anti_message) const;
  /// Abandons the LP's parked event, and undoes its events from `from` on.
  void roll_back(LpId lp, const Key& from);
  /// No event before this time can be taken back any more.
  [[nodiscard]] Time final_before() const { return logged_ ? gvt_result_.gvt.time : kNever; }

  // Committing.

  /// Commits what GVT has passed, and collects its fossils.
  void commit() { log_.commit(commit_bound()); }
  /// Frees the LP's checkpoints if no rollback can need them.
  void drop_committed_checkpoints(LpId lp);
  /// Whether `cut` would lose an event: one that is parked, and cannot be undone.
  [[nodiscard]] bool must_finish_event() const { return certain_ && fibers_.has_parked(); }
  /// For a pause: commits what GVT has passed, and takes back the rest. Returns the halt that is certain, if any.
  std::optional<Halt> cut();
  /// In a pause, on the fiber: brings the LP's state up to date if a rollback has left it stale.
  void coast_forward(Activation& activation, LpId lp);
  /// In a pause: an activation for running constructors and the like.
  Activation& free_activation();

  [[nodiscard]] bool has_parked() const { return fibers_.has_parked(); }
  /// Of the most urgent parked event, which there must be.
  [[nodiscard]] const Key& parked_key() { return fibers_.most_urgent().event.key; }
  [[nodiscard]] const Halt* least_halt() const { return halts_.least(); }
  [[nodiscard]] const RollbackLog& log() const { return log_; }
  [[nodiscard]] double mean_event_ns() const { return handlers_.mean_event_ns(); }
  [[nodiscard]] std::int64_t coasting_ns() const { return checkpointer_.coasting_ns(); }
  /// Time in handlers, and the part of it that was undone.
  [[nodiscard]] std::int64_t event_ns() const { return event_ns_; }
  [[nodiscard]] std::int64_t undone_ns() const { return abandoned_ns_ + log_.undone_ns(); }
  /// The part of that which pauses undid.
  [[nodiscard]] std::int64_t cut_ns() const { return cut_ns_; }

 private:
  struct Logged {};
  struct Bare {};

  static void call(Activation& activation, const LpRecord& lp, const Handler& handler, LpMemory* memory = nullptr) {
    const auto code = [&] {
      handler.call(lp.state + handler.object_offset, Activation::context(), activation.event());
    };
    activation.call(lp, code, memory);
  }

  [[gnu::always_inline]] void run_as(Bare /*kind*/, Activation& activation, LpRecord& lp, Handler& handler,
                                     BatchBudget& batch) {
    call(activation, lp, handler, lp.has_history ? &rank_.histories.memory_of(activation.self()) : nullptr);
    if (timing_.on) [[unlikely]] {
      commit_work(activation.event(), end_timing(handler, batch));
    }
    sample_sends(activation);
    records_.totals.commit(activation.event());
    release_payload(activation.event(), records_.account);
    for (const Event& sent : activation.sends()) router_.send(sent, activation.event().key.time);
    activation.clear_sends();
    if (activation.has_extras()) [[unlikely]] {
      return commit_extras(activation, batch);
    }
    records_.totals.apply(activation.effects(), activation.event().key.time);
    activation.clear_effects();
  }

  [[gnu::always_inline]] void run_as(Logged /*kind*/, Activation& activation, LpRecord& lp, Handler& handler,
                                     BatchBudget& batch) {
    LogEntry& entry = log_.open(activation.event());
    if (lp.has_history || handler.state_units == 0) {
      call_with_history(activation, lp, handler, batch);
    } else {
      entry.state_units = handler.state_units;
      copy_state(entry.state(), lp.state, entry.state_bytes());
      records_.counts.checkpoint_bytes += entry.state_bytes();
      ++records_.counts.checkpoints_by(CheckpointMode::full);
      call(activation, lp, handler);
    }
    // If the event was parked meanwhile, its entry has moved.
    if (timing_.on) [[unlikely]] {
      log_.opened().work_ns = end_timing(handler, batch);
    }
    sample_sends(activation);
    if (activation.has_extras()) [[unlikely]] {
      return log_with_extras(activation, lp, batch);
    }
    log_.close(lp, activation.sends(), activation.effects());
    activation.clear_sends();
    activation.clear_effects();
  }

  void sample_sends(const Activation& activation) {
    if (records_.sampler.in_burst()) [[unlikely]] {
      records_.sampler.add_sends(activation.now(), activation.sends());
    }
  }
  void commit_work(const Event& event, std::uint32_t work_ns);
  void call_with_history(Activation& activation, LpRecord& lp, const Handler& handler, BatchBudget& batch);
  void commit_extras(Activation& activation, BatchBudget& batch);
  void log_with_extras(Activation& activation, LpRecord& lp, BatchBudget& batch);
  void finish_extras(Activation& activation, BatchBudget& batch);

  bool begin_timing(const Handler& handler, const Event& event, const BatchBudget& batch);
  /// Returns the work that the event stands for.
  std::uint32_t end_timing(Handler& handler, BatchBudget& batch);
  void arm(const Event& event);
  /// Whether a message that may doom the event is already waiting. It must be asked after `arm`, not before.
  [[nodiscard]] bool has_earlier_mail(const Event& event) const;

  preempt::Exit left_fiber(preempt::Exit exit, std::int64_t now_ns);
  /// While an LP coasts forward, the activation holds an older event than the one that it is to run.
  [[nodiscard]] const Event& running_event() const { return logged_ ? log_.opened().event : activation().event(); }
  /// Null unless the running event is logged in its LP's history.
  [[nodiscard]] History* running_history() const;
  void count_preemption();
  void park(std::int64_t now_ns);
  void fail();
  void abandon(const ParkedEvent& parked);
  void undo(LpId lp, const Key& from);
  void warn_if_stuck(const ParkedEvent& parked);
  [[nodiscard]] Key commit_bound() const;

  bool logged_ = true;
  bool certain_ = false;
  /// Whether it is the workers who bring in the mail of other ranks.
  bool fetches_mail_ = false;
  EventTiming timing_;
  WorkerRecords& records_;
  Router& router_;
  RankState& rank_;
  Interrupts& interrupts_;
  const Mailbox& mailbox_;
  const GvtResult& gvt_result_;

  RollbackLog log_;
  Handlers handlers_;
  Checkpointer checkpointer_;
  FiberPool fibers_;
  HaltSet halts_;
  std::int64_t event_ns_ = 0;
  std::int64_t abandoned_ns_ = 0;
  std::int64_t cut_ns_ = 0;
  ConflictCounter conflicts_;
  /// Guessed events run in the order of their keys.
  Key last_guessed_ = kFirstKey;
  Key warned_about_ = kLastKey;
};

}  // namespace tw::engine
