#include "engine/worker/scheduler.hpp"

#include <algorithm>

namespace tw::engine {
namespace {

/// Fewer LPs stay in the nearest cache unaided.
constexpr std::size_t kPrefetchFromLps = 256;

}  // namespace

Scheduler::Scheduler(RankState& rank, PendingSet& pending, Executor& executor, Tracer& tracer)
    : lps_(rank.lps),
      pending_(pending),
      executor_(executor),
      tracer_(tracer),
      pause_time_(rank.pause_time),
      dispatch_([this] { executor_.with_kind([this](auto kind) { dispatch(kind); }); }) {}

void Scheduler::set_lp_count(std::size_t lps) { prefetching_ = lps >= kPrefetchFromLps; }

Scheduler::Outcome Scheduler::run_batch(const Bound& bound, std::int64_t now_ns) {
  if (bound.batch.spent()) return {.held_back = true};
  bound_ = bound;
  outcome_ = {};
  const bool needs_admission = executor_.has_parked() || pending_.awaits_twins() || executor_.least_halt() != nullptr;
  fast_before_ = needs_admission ? Bound::kNoWindow : std::min(bound.window_end, pause_time_);

  const Key next = pending_.top().key;
  preempt::Exit exit = preempt::Exit::returned;
  if (executor_.resumes_before(next)) {
    // The loop ends after this event, so that the next batch compares the other parked events with the queue again.
    bound_.batch.end();
    outcome_.changed = outcome_.resumed = true;
    exit = executor_.resume();
  } else if (next.time < pause_time_) {
    exit = executor_.start(dispatch_, now_ns);
  }
  outcome_.interrupted = exit == preempt::Exit::interrupted;
  return outcome_;
}

// An LP is a chain of pointers, so each link is fetched some events after the one that holds its address.
[[gnu::always_inline]] inline void Scheduler::prefetch(const LpRecord& running, LpId id) const {
  const auto id_ahead = [&](std::size_t distance) { return pending_.upcoming(distance).destination; };
  lps_.partition().prefetch_slot(id_ahead(EventQueue::kLookahead));
  __builtin_prefetch(&lps_.record(id_ahead(11)), 1);
  // Even a small block may lie across two lines.
  engine::prefetch(lps_.record(id_ahead(5)).state, 64);
  if (running.has_history) executor_.prefetch_histories(id, pending_);
}

template <class EventKind>
[[gnu::noinline]] void Scheduler::dispatch(EventKind kind) {
  Executor& executor = executor_;
  PendingSet& pending = pending_;
  Activation& activation = executor.activation();
  while (!bound_.batch.spent()) {
    const Event& next = pending.top();
    LpRecord& lp = lps_.record(next.destination);
    // An empty queue shows an event at the end of time, which the first test catches.
    if (next.key.time >= fast_before_ || next.key.kind() != Kind::event || next.key.depth == UINT32_MAX ||
        Executor::may_be_straggler(kind, lp, next)) [[unlikely]] {
      const Admission admission = admit(next);
      if (admission == Admission::stop) return;
      if (admission == Admission::look_again) continue;
    }
    Handler& handler = executor.handler_of(lp, next);
    if (!executor.prepare(handler, next, bound_.batch)) return;
    if (prefetching_) prefetch(lp, next.destination);
    bound_.batch.count_event();
    activation.load(next);
    pending.pop(next);
    executor.run(kind, activation, lp, handler, bound_.batch);
  }
}

Scheduler::Admission Scheduler::admit(const Event& next) {
  const Key key = next.key;
  // This comes first, since a revoked event may share its key with a halt, and would hold GVT there.
  if (key.kind() == Kind::event && pending_.awaits_twins() && pending_.annihilate_awaited()) {
    outcome_.changed = true;
    return Admission::look_again;
  }
  const Halt* halt = executor_.least_halt();
  if (key.time >= pause_time_ || (halt != nullptr && halt->key <= key)) return Admission::stop;
  if (executor_.has_parked() && executor_.parked_key() <= key) return Admission::stop;

  // Whatever the bound, what is known to be wrong is undone at once.
  if (key.kind() < Kind::cancellation) {
    annihilate();
    return Admission::look_again;
  }
  if (key.kind() == Kind::event && executor_.is_straggler(next)) {
    tracer_.note_rollback_cause(key.sender);
    executor_.roll_back(next.destination, just_after(key));
    return Admission::look_again;
  }

  if (!bound_.allows(key)) {
    outcome_.held_back = true;
    return Admission::stop;
  }
  if (key.kind() == Kind::cancellation) {
    outcome_.changed = true;
    bound_.batch.count_event();
    for (const Event& message : pending_.take_cancelled(executor_.final_before())) executor_.run_cancellation(message);
    return Admission::look_again;
  }
  // The sends of an event this deep could not be ordered after it.
  if (key.depth == UINT32_MAX) {
    if (executor_.refuse(next, "a chain of 2^32 events took no time")) {
      pending_.pop(next);
      outcome_.changed = true;
    }
    return Admission::stop;
  }
  if (executor_.has_parked()) executor_.overtake_parked();
  return Admission::run;
}

void Scheduler::annihilate() {
  outcome_.changed = true;
  for (const Event& anti_message : pending_.annihilate()) {
    if (executor_.has_run_twin_of(anti_message)) {
      tracer_.note_rollback_cause(anti_message.key.sender);
      executor_.roll_back(anti_message.destination, anti_message.key);
      pending_.push(anti_message);
    } else {
      pending_.await_twin(anti_message);
      fast_before_ = Bound::kNoWindow;
    }
  }
}

}  // namespace tw::engine
