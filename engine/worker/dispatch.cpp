// The dispatch loop. It runs on a fiber, so that a handler is a plain call and can still be left midway.
#include <algorithm>

#include "engine/worker/history.hpp"
#include "engine/worker/worker.hpp"

namespace tw::engine {
namespace {

/// Shorter events end before an interrupt, or even another core's write, could matter.
constexpr std::int64_t kWatchedFromNs = 8'000;
/// Copying a checkpoint of fewer bytes is quicker than timing it would be.
constexpr std::size_t kTimedCheckpointBytes = 4096;
constexpr double kCheckpointOverheadNs = 60;
constexpr double kCheckpointBytesPerNs = 12;

void call_tracked(Activation& activation, const LpRecord& lp, const Handler& handler, LpMemory& memory) {
  memory.enter();
  activation.call(lp, [&] {
    // An IPI that came during a restore or a checkpoint could do nothing, and no second one is sent.
    preempt::poll();
    handler.call(lp.state + handler.object_offset, activation, activation.event());
  });
  memory.leave();
}

}  // namespace

void Worker::dispatch() { logging() ? dispatch_loop<true>() : dispatch_loop<false>(); }

template <bool Logged>
void Worker::dispatch_loop() {
  Activation& activation = *current_;
  while (events_left_ > 0) {
    const Event& next = pending_.top();
    LpRecord& lp = lps_.record(next.destination);
    if (next.key.time >= fence_ || next.key.kind() != Kind::event || next.key.depth == UINT32_MAX ||
        (Logged && next.key.time <= lp.last_time)) [[unlikely]] {
      const Admission admission = admit(next);
      if (admission == Admission::stop) return;
      if (admission == Admission::look_again) continue;
    }
    Handler& handler = handlers_.of(lp, next);
    if (--until_sample_ == 0 || handler.timed) [[unlikely]] {
      if (!begin_timing(handler, next)) return;
    }
    if (prefetching_) {
      __builtin_prefetch(&lps_.record(pending_.upcoming(EventQueue::kLookahead).destination), 1);
      __builtin_prefetch(lps_.record(pending_.upcoming(6).destination).state, 1);
    }
    --events_left_;
    ++counts_.processed;
    activation.load(next);
    if constexpr (Logged) speculation_.open(next);
    pending_.pop(next);

    if (Logged && (lp.has_history || handler.state_units == 0)) {
      run_with_history(activation, lp, handler);
    } else {
      if constexpr (Logged) {
        LogEntry& entry = speculation_.opened();
        entry.state_units = handler.state_units;
        copy_state(entry.state(), lp.state, entry.state_bytes());
        counts_.checkpoint_bytes += entry.state_bytes();
      }
      activation.call(lp, [&] { handler.call(lp.state + handler.object_offset, activation, activation.event()); });
    }

    // The fiber may have been parked meanwhile, and other events run, so no reference into the log or the queue
    // is held across the call.
    if (timing_.on) [[unlikely]] {
      const std::uint32_t work_ns = end_timing(handler, activation.self());
      if constexpr (Logged) {
        speculation_.opened().work_ns = work_ns;
      } else {
        lps_.add_work(activation.self(), work_ns);
      }
    }
    if constexpr (Logged) {
      speculation_.close(activation, lp);
    } else {
      totals_.commit(activation.event());
      release_payload(activation.event(), account_);
      for (const Event& sent : activation.sends()) router_.route(sent);
      activation.clear_sends();
    }
    if (activation.has_extras()) [[unlikely]] {
      take_extras(activation);
    }
  }
}

void Worker::take_extras(Activation& activation) {
  const Event& event = activation.event();
  if (!logging()) {
    totals_.apply(activation.effects());
    if (!activation.text().empty()) totals_.output.append(activation.text(), event.key);
  }
  if (activation.stopping()) {
    speculation_.add_halt({event.key, event.destination, Halt::Cause::stop, {}});
    events_left_ = 0;
  }
  spend(static_cast<std::int64_t>((activation.sent_blob_bytes() + activation.text().size()) / 8));
  activation.clear_extras();
}

Worker::Admission Worker::admit(const Event& next) {
  const Key key = next.key;
  // Before all else: a revoked event may share its key with a halt, and would hold GVT there.
  if (key.kind() == Kind::event && pending_.awaits_twins() && pending_.annihilate_awaited()) {
    changed_ = true;
    return Admission::look_again;
  }
  const Halt* halt = speculation_.least_halt();
  if (key.time >= settings_.end_time || (halt != nullptr && halt->key <= key)) return Admission::stop;
  if (!parked_.empty() && parked_.back().event.key <= key) return Admission::stop;

  // Whatever the window, what is known to be wrong is undone at once.
  if (key.kind() < Kind::cancellation) return meet_anti_message();
  if (key.kind() == Kind::event) {
    const LpId lp = next.destination;
    const auto is_its = [&](const Parked& parked) { return parked.event.destination == lp; };
    if (speculation_.has_passed(lps_.record(lp), key) || std::ranges::any_of(parked_, is_its)) {
      tracer_.blame(key.sender);
      roll_back(lp, just_after(key));
      return Admission::look_again;
    }
  }

  if (key.time > window_end_ && verdict_.gvt < key) {
    held_back_ = true;
    return Admission::stop;
  }
  if (key.kind() == Kind::cancellation) {
    changed_ = true;
    --events_left_;
    for (const Event& message : pending_.take_cancelled(logging() ? verdict_.gvt.time : kNever)) {
      speculation_.log_inert(message);
    }
    return Admission::look_again;
  }
  if (key.depth == UINT32_MAX) {
    // Its own sends could not be ordered after it.
    const LpId lp = next.destination;
    if (key <= verdict_.gvt || rank_state_.mode == ExecutionMode::sequential) {
      speculation_.add_halt(describe({Halt::Cause::fault, "a chain of 2^32 events took no time"}, key, lp, "an event"));
      release_payload(next, account_);
      pending_.pop(next);
      changed_ = true;
    }
    return Admission::stop;
  }
  if (!parked_.empty() && !std::exchange(parked_.back().overtaken, true)) {
    ++counts_.suspended;
    tracer_.mark(TimelineRecord::Kind::suspension, parked_.back().event);
  }
  return Admission::run;
}

Worker::Admission Worker::meet_anti_message() {
  changed_ = true;
  for (const Event& anti_message : pending_.annihilate()) {
    const auto is_twin = [&](const Parked& parked) {
      return parked.event.key == anti_message.key.as(Kind::event) &&
             parked.event.destination == anti_message.destination &&
             parked.event.incarnation == anti_message.incarnation;
    };
    if (speculation_.has_processed_twin_of(anti_message) || std::ranges::any_of(parked_, is_twin)) {
      tracer_.blame(anti_message.key.sender);
      roll_back(anti_message.destination, anti_message.key);
      pending_.push(anti_message);
    } else {
      pending_.await_twin(anti_message);
      fence_ = LpRecord::kNoEvent;
    }
  }
  return Admission::look_again;
}

void Worker::roll_back(LpId lp, const Key& from) {
  changed_ = true;
  ++counts_.rollbacks;
  const std::uint64_t undone_before = speculation_.undone();
  if (abandon_parked(lp)) ++counts_.preempted_rollbacks;
  speculation_.roll_back(lp, from);
  if (tracer_.on()) tracer_.rolled_back(lp, from.time, speculation_.undone() - undone_before);
}

bool Worker::begin_timing(const Handler& handler, const Event& next) {
  if (until_sample_ == 0) until_sample_ = handlers_.next_sample_gap();
  timing_.expected_ns = handler.timed ? handlers_.expected_ns(handler, next.destination) : 0;
  const bool is_long = logging() && timing_.expected_ns >= kWatchedFromNs;
  // Others should not wait through a long event for what this worker has already done.
  const bool has_run = counts_.processed != processed_before_step_;
  if (is_long && (!router_.flushed() || (has_run && timing_.expected_ns > time_left_ns_))) return false;

  timing_.start_ns = rank_state_.clock.now_ns();
  if (is_long) {
    arm(next);
    if (mailbox_.least_time() <= next.key.time && verdict_.gvt < next.key) {
      disarm();
      return false;
    }
  }
  timing_.on = true;
  tracer_.began(timing_.start_ns);
  current_->take_engine_calls();
  return true;
}

std::uint32_t Worker::end_timing(Handler& handler, LpId lp) {
  const std::int64_t duration_ns = rank_state_.clock.now_ns() - timing_.start_ns;
  timing_.on = false;
  disarm();
  spend(duration_ns);
  tick_policy_.sample(duration_ns, current_->take_engine_calls());
  if (tracer_.on()) tracer_.finished(*current_);
  const std::uint32_t work_ns = handlers_.learn(handler, lp, duration_ns);
  time_.event_ns += work_ns;
  return work_ns;
}

// A history is a chain of pointers, so each link is fetched some events after the one that holds its address.
void Worker::prefetch_histories() const {
  const auto ahead = [&](std::size_t distance) -> const History* {
    const LpId id = pending_.upcoming(distance).destination;
    // Past its end the queue names an LP that may be another worker's.
    return router_.own().contains(id) && lps_.record(id).has_history ? &lps_.history(id) : nullptr;
  };
  lps_.prefetch_history_slot(pending_.upcoming(EventQueue::kLookahead).destination);
  if (const History* history = ahead(10)) prefetch(history, sizeof(History));
  if (const History* history = ahead(6)) history->prefetch_lists();
  if (const History* history = ahead(2)) history->prefetch_checkpoints();
}

void Worker::run_with_history(Activation& activation, LpRecord& lp, const Handler& handler) {
  if (prefetching_) prefetch_histories();
  const LpId id = activation.self();
  History& history = lp.has_history ? lps_.history(id) : lps_.open_history(id);
  history.append(activation.event(), account_);
  speculation_.opened().flags = LogEntry::kInHistory;

  bool late_start = false;
  if (history.stale()) {
    const bool timed = history.state_bytes() >= kTimedCheckpointBytes;
    const std::int64_t start_ns = timed ? rank_state_.clock.now_ns() : 0;
    coast(activation, lp, history, 1);
    const std::int64_t cost_ns = timed ? rank_state_.clock.now_ns() - start_ns : 0;
    recovery_ns_ += cost_ns;
    spend(cost_ns);
    activation.load(history.recent(1));
    late_start = true;
  }
  if (history.checkpoint_due(settings_.checkpoint_interval)) {
    const bool timed = history.state_bytes() == 0 || history.state_bytes() >= kTimedCheckpointBytes;
    const std::int64_t start_ns = timed ? rank_state_.clock.now_ns() : 0;
    const std::size_t copied = history.checkpoint();
    if (copied == 0) activation.out_of_memory(history.state_bytes());
    const double cost_ns = timed ? static_cast<double>(rank_state_.clock.now_ns() - start_ns)
                                 : kCheckpointOverheadNs + static_cast<double>(copied) / kCheckpointBytesPerNs;
    history.adapt(cost_ns, handlers_.mean_event_ns(),
                  static_cast<double>(counts_.rollbacks + 1) / static_cast<double>(counts_.processed));
    spend(static_cast<std::int64_t>(cost_ns));
    counts_.checkpoint_bytes += copied - 1;
    speculation_.opened().flags |= LogEntry::kCheckpointed;
    speculation_.hold(speculation_.opened(), copied);
    late_start = true;
  }
  if (late_start && timing_.on) timing_.start_ns = rank_state_.clock.now_ns();

  call_tracked(activation, lp, handler, history.memory());
}

void Worker::coast(Activation& activation, const LpRecord& lp, History& history, std::size_t events_to_spare) {
  for (std::size_t age = history.restore(); age > events_to_spare; --age) {
    activation.load(history.recent(age));
    const Handler& handler = handlers_.of(lp, activation.event());
    call_tracked(activation, lp, handler, history.memory());
    activation.discard();
  }
}

}  // namespace tw::engine
