// Entering the dispatch loop, and what follows when it is left midway.
#include <algorithm>

#include "engine/lp/type_names.hpp"
#include "engine/worker/history.hpp"
#include "engine/worker/worker.hpp"

namespace tw::engine {
namespace {

/// Each holds a stack. Past this, the least urgent is abandoned.
constexpr std::size_t kMostParked = 16;
constexpr std::int64_t kStuckNs = 10'000'000'000;

}  // namespace

preempt::Exit Worker::run() {
  set_bounds();
  const Key next = pending_.top().key;
  const bool resuming = !parked_.empty() && (!logging() || parked_.back().event.key <= next);
  if (!resuming && next.time >= settings_.end_time) return preempt::Exit::returned;
  if (!resuming && !current_) current_ = spare_activation();

  set_ticks(logging() ? tick_policy_.wanted_period_ns() : 0);
  port_.beat();
  preempt::Exit exit{};
  if (resuming) {
    exit = resume();
  } else {
    current_->watch(port_.idle_flag());
    exit = current_->run(dispatch_body_);
  }
  port_.beat();
  if (exit == preempt::Exit::returned) return exit;

  changed_ = true;
  disarm();
  const LpId lp = current_->self();
  if (logging() && (speculation_.opened().flags & LogEntry::kInHistory) != 0) lps_.history(lp).memory().leave();
  exit == preempt::Exit::interrupted ? park() : fail();
  return exit;
}

std::unique_ptr<Activation> Worker::spare_activation() {
  if (spares_.empty() && parked_.size() < kMostParked) {
    try {
      return std::make_unique<Activation>(rank_state_.job, lps_, account_);
    } catch (const std::bad_alloc&) {
      if (parked_.empty()) throw;
    }
  }
  if (spares_.empty()) roll_back(parked_.front().event.destination, parked_.front().event.key);
  std::unique_ptr<Activation> spare = std::move(spares_.back());
  spares_.pop_back();
  return spare;
}

void Worker::park() {
  // While an LP coasts forward, the activation holds an older event than the one that it is to run.
  const Event& event = logging() ? speculation_.opened().event : current_->event();
  tracer_.left(event);
  Parked& parked = parked_.emplace_back();
  parked.event = event;
  parked.parked_ns = rank_state_.clock.now_ns();
  parked.timing = std::exchange(timing_, {});
  if (!parked.timing.on) parked.timing = {.on = true, .start_ns = now_ns_};
  if (logging()) {
    LogEntry& entry = speculation_.opened();
    std::memcpy(parked.entry.data(), &entry, sizeof entry + entry.state_bytes());
  }
  parked.activation = std::move(current_);
}

preempt::Exit Worker::resume() {
  Parked& parked = parked_.back();
  warn_if_stuck(parked);
  if (parked.overtaken) ++counts_.resumed;
  if (current_) spares_.push_back(std::move(current_));
  current_ = std::move(parked.activation);
  timing_ = parked.timing;
  const std::int64_t resumed_ns = rank_state_.clock.now_ns();
  timing_.start_ns += resumed_ns - parked.parked_ns;
  tracer_.began(resumed_ns);
  const Event event = parked.event;
  if (logging()) std::memcpy(static_cast<void*>(&speculation_.opened()), parked.entry.data(), parked.entry.size());
  parked_.pop_back();

  // The loop ends after this event, so that what is parked beneath it is weighed afresh.
  events_left_ = 0;
  changed_ = true;
  std::atomic<std::uint32_t>& flag = port_.idle_flag();
  current_->watch(flag);
  if (logging()) {
    arm(event);
    if (mailbox_.least_time() <= event.key.time && verdict_.gvt < event.key) return preempt::Exit::interrupted;
    if ((speculation_.opened().flags & LogEntry::kInHistory) != 0) lps_.history(event.destination).memory().enter();
  }
  return current_->resume();
}

void Worker::arm(const Event& event) {
  if (settings_.preempt == Preempt::off) return;
  timing_.armed = true;
  current_->watch(port_.arm({event.key.time, timing_.start_ns, timing_.expected_ns}));
}

void Worker::disarm() {
  if (!std::exchange(timing_.armed, false)) return;
  port_.disarm();
  current_->watch(port_.idle_flag());
}

bool Worker::abandon_parked(LpId lp) {
  const auto parked = std::ranges::find(parked_, lp, [](const Parked& each) { return each.event.destination; });
  if (parked == parked_.end()) return false;
  abandon(static_cast<std::size_t>(parked - parked_.begin()));
  return true;
}

void Worker::abandon(std::size_t parked_index) {
  Parked& parked = parked_[parked_index];
  const Event event = parked.event;
  ++counts_.abandoned;
  tracer_.mark(TimelineRecord::Kind::abandon, event);
  time_.event_ns += parked.parked_ns - parked.timing.start_ns;
  time_.undone_ns += parked.parked_ns - parked.timing.start_ns;
  parked.activation->discard();
  spares_.push_back(std::move(parked.activation));
  if (logging()) {
    // Logged as an event that sent nothing, it is undone like any other.
    std::memcpy(static_cast<void*>(&speculation_.opened()), parked.entry.data(), parked.entry.size());
    speculation_.close_empty(lps_.record(event.destination));
    speculation_.roll_back(event.destination, event.key);
  } else {
    release_payload(event, account_);
  }
  parked_.erase(parked_.begin() + static_cast<std::ptrdiff_t>(parked_index));
}

void Worker::fail() {
  timing_ = {};
  const Event event = logging() ? speculation_.opened().event : current_->event();
  tracer_.left(event);
  Activation::Failure failure = current_->failure();
  if (logging() && failure.cause == Halt::Cause::out_of_memory) failure.cause = Halt::Cause::memory_in_use;
  if (current_->event().key != event.key && failure.cause == Halt::Cause::fault) {
    failure.text += fmt::format(" (in replaying its event at time {}, which had not failed)", current_->now());
  }
  current_->discard();
  speculation_.add_halt(
      describe(failure, event.key, event.destination, readable_name(*event_types()[event.type].type)));
  if (logging()) {
    speculation_.close_empty(lps_.record(event.destination));
  } else {
    release_payload(event, account_);
  }
}

Halt Worker::describe(const Activation::Failure& failure, const Key& key, LpId lp, std::string_view where) const {
  const std::string name = fmt::format("LP {} ({})", lp, lps_.population().type_name_of(lp));
  if (failure.cause == Halt::Cause::bad_input)
    return {key, lp, failure.cause, fmt::format("{}: {}", name, failure.text)};
  return {key, lp, failure.cause, fmt::format("{} failed at time {} in {}: {}", name, key.time, where, failure.text)};
}

void Worker::warn_if_stuck(const Parked& parked) {
  const Event& event = parked.event;
  const bool certain = !logging() || event.key <= verdict_.gvt;
  if (!certain || parked.parked_ns - parked.timing.start_ns < kStuckNs || warned_about_ == event.key) return;
  warned_about_ = event.key;
  rank_state_.job.sink.warn(fmt::format(
      "LP {} ({}) has been handling {} at time {} for 10 s, and no message can undo it; is it in an endless loop?",
      event.destination, lps_.population().type_name_of(event.destination),
      readable_name(*event_types()[event.type].type), event.key.time));
}

}  // namespace tw::engine
