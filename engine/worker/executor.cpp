#include "engine/worker/executor.hpp"

#include <algorithm>

#include "engine/lp/type_names.hpp"

namespace tw::engine {
namespace {

constexpr std::int64_t kStuckNs = 10'000'000'000;
/// About how fast payloads and text are copied on their way out.
constexpr std::size_t kSentBytesPerNs = 8;

std::string type_name_of(const Event& event) { return readable_name(*event_types()[event.type].type); }

}  // namespace

Executor::Executor(RankState& rank, const Parts& parts)
    : records_(parts.records),
      router_(parts.router),
      rank_(rank),
      interrupts_(parts.interrupts),
      mailbox_(parts.mailbox),
      gvt_result_(parts.gvt_result),
      log_(rank.lps, rank.histories, parts.pending, router_, records_.totals, records_.account, records_.counts,
           records_.sampler),
      handlers_(rank.lps, rank.job.settings),
      checkpointer_(handlers_, rank.clock, records_.counts),
      fibers_(rank, records_.account) {}

// Running an event.

void Executor::call_with_history(Activation& activation, LpRecord& lp, const Handler& handler, BatchBudget& batch) {
  History& history = lp.has_history ? rank_.histories.of(activation.self()) : rank_.histories.open(activation.self());
  history.append(activation.event(), records_.account);
  log_.opened().flags = LogEntry::kInHistory;

  const bool stale = history.stale();
  if (stale) batch.spend(checkpointer_.restore_for_next_event(activation, lp, history));
  const bool due = history.checkpoint_due(rank_.job.settings.checkpoint_interval);
  if (due) {
    const Checkpointer::Saved saved = checkpointer_.save(activation, history);
    batch.spend(saved.cost_ns);
    records_.counts.checkpoint_bytes += saved.bytes;
    ++records_.counts.checkpoints_by(history.memory().newest_method());
    log_.opened().flags |= LogEntry::kCheckpointed;
    log_.hold(log_.opened(), saved.bytes);
  }
  // Neither is part of the handler's duration.
  if ((stale || due) && timing_.on) timing_.start_ns = rank_.clock.now_ns();
  Checkpointer::call(activation, lp, handler, history);
}

void Executor::commit_work(const Event& event, std::uint32_t work_ns) {
  rank_.lps.add_work(event.destination, work_ns);
  records_.sampler.add_work(event.destination, event.key.time, work_ns);
}

void Executor::commit_extras(Activation& activation, BatchBudget& batch) {
  // A certain event has the streams to itself, so it never has to run again.
  const bool stands = activation.check_streams();
  if (!certain_ && (!stands || activation.overflowed())) [[unlikely]] {
    halts_.add({activation.event().key, activation.self(), Halt::Cause::must_be_logged, {}});
    batch.end();
  } else if (activation.overflowed()) [[unlikely]] {
    activation.move_output_to_spool();
    // The pause that empties the spool must come before any later event runs, as that of a `stop` does.
    if (!activation.stopping())
      halts_.add({activation.event().key, activation.self(), Halt::Cause::spooled_output, {}});
    batch.end();
  } else {
    records_.totals.apply(activation.effects(), activation.event().key.time);
    if (!activation.text().empty()) records_.totals.output.append(activation.text(), activation.event().key);
  }
  finish_extras(activation, batch);
}

void Executor::log_with_extras(Activation& activation, LpRecord& lp, BatchBudget& batch) {
  // The event will run again bare, where its output can be spooled.
  if (activation.overflowed()) activation.out_of_memory(activation.text().size());
  const bool stands = activation.check_streams();
  const EventExtras extras{activation.text(), activation.sent_blob_bytes()};
  log_.close(lp, activation.sends(), activation.effects(), &extras);
  activation.clear_sends();
  finish_extras(activation, batch);
  if (stands) return;
  roll_back(activation.self(), activation.event().key);
  batch.end();
}

inline void Executor::finish_extras(Activation& activation, BatchBudget& batch) {
  if (activation.stopping()) {
    halts_.add({activation.event().key, activation.self(), Halt::Cause::stop, {}});
    batch.end();
  }
  batch.spend(static_cast<std::int64_t>((activation.sent_blob_bytes() + activation.text().size()) / kSentBytesPerNs));
  activation.clear_extras();
}

bool Executor::refuse(const Event& event, std::string_view why) {
  if (logged_ && gvt_result_.gvt < event.key) return false;
  halts_.add(activation().describe({Halt::Cause::fault, std::string{why}}, event.key, event.destination, "an event"));
  release_payload(event, records_.account);
  return true;
}

// Timing an event, and having it watched.

bool Executor::begin_timing(const Handler& handler, const Event& event, const BatchBudget& batch) {
  timing_.expected_ns = handlers_.begin_timing(handler, event.destination);
  const nic::Thresholds& thresholds = interrupts_.thresholds();
  const bool watched = logged_ && timing_.expected_ns >= thresholds.exchange_ns;
  // Other workers should not wait through a long event for what this one has already done.
  if (watched && (!router_.flushed() || !batch.has_time_for(timing_.expected_ns))) return false;
  // A straggler from another rank is not in the mailbox until a pass has put it there.
  if (watched && fetches_mail_ && batch.has_begun() && timing_.expected_ns >= thresholds.pass_ns) return false;

  timing_.start_ns = rank_.clock.now_ns();
  if (watched && interrupts_.worth_arming(timing_.expected_ns)) arm(event);
  if (watched && has_earlier_mail(event)) {
    interrupts_.disarm(activation());
    return false;
  }
  timing_.on = true;
  records_.tracer.began(timing_.start_ns);
  activation().take_engine_calls();
  return true;
}

void Executor::arm(const Event& event) {
  interrupts_.arm(activation(), {event.key.time, timing_.start_ns, timing_.expected_ns});
}

bool Executor::has_earlier_mail(const Event& event) const {
  return mailbox_.least_time() <= event.key.time && gvt_result_.gvt < event.key;
}

std::uint32_t Executor::end_timing(Handler& handler, BatchBudget& batch) {
  const std::int64_t duration_ns = rank_.clock.now_ns() - timing_.start_ns;
  timing_.on = false;
  interrupts_.disarm(activation());
  batch.spend(duration_ns);
  interrupts_.note_event(duration_ns, activation().take_engine_calls());
  if (records_.tracer.on()) records_.tracer.finished(activation());
  const std::uint32_t work_ns = handlers_.learn(handler, activation().self(), duration_ns);
  event_ns_ += work_ns;
  return work_ns;
}

// Entering and leaving the fiber.

Activation& Executor::free_activation() {
  while (!fibers_.acquire()) {
    const Event event = fibers_.least_urgent().event;
    roll_back(event.destination, event.key);
  }
  return activation();
}

preempt::Exit Executor::start(std::function<void()>& loop, std::int64_t now_ns) {
  Activation& activation = free_activation();
  // --check compares the whole output of two runs of an event.
  using enum Activation::Overflow;
  activation.set_overflow(rank_.job.settings.check ? keep : certain_ ? spool : drop, records_.spool, router_);
  activation.speculate_above(certain_ ? kLastKey : gvt_result_.gvt);
  activation.streams().expect(certain_ ? StreamAccess::Work::certain_events : StreamAccess::Work::speculative_events);
  logged_ ? interrupts_.tick_if_it_pays() : interrupts_.stop_ticks();
  interrupts_.note_progress();
  interrupts_.watch_idle_flag(activation);
  const std::uint64_t processed_before = records_.counts.processed;
  const preempt::Exit exit = activation.run(loop);
  if (const std::uint64_t ran = records_.counts.processed - processed_before; !logged_ && ran != 0) {
    records_.counts.bare += ran;
    if (!certain_) last_guessed_ = activation.event().key;
  } else if (ran != 0) {
    conflicts_.note_batch(ran, activation.event());
    interrupts_.note_totals(conflicts_.totals());
  }
  return left_fiber(exit, now_ns);
}

preempt::Exit Executor::resume() {
  logged_ ? interrupts_.tick_if_it_pays() : interrupts_.stop_ticks();
  interrupts_.note_progress();
  const ParkedEvent& parked = fibers_.most_urgent();
  warn_if_stuck(parked);
  if (parked.overtaken) ++records_.counts.resumed;
  const std::int64_t now_ns = rank_.clock.now_ns();
  timing_ = parked.timing;
  timing_.start_ns += now_ns - parked.parked_ns;
  records_.tracer.began(now_ns);
  if (logged_) log_.reopen(parked.entry);
  fibers_.unpark();

  interrupts_.watch_idle_flag(activation());
  if (logged_) {
    conflicts_.note_batch(0, running_event());
    arm(running_event());
    if (has_earlier_mail(running_event())) return left_fiber(preempt::Exit::interrupted, now_ns);
  }
  if (History* history = running_history()) history->memory().enter();
  return left_fiber(activation().resume(), now_ns);
}

preempt::Exit Executor::left_fiber(preempt::Exit exit, std::int64_t now_ns) {
  interrupts_.note_progress();
  if (exit == preempt::Exit::returned) return exit;
  if (exit == preempt::Exit::interrupted) count_preemption();
  interrupts_.disarm(activation());
  if (History* history = running_history()) history->memory().leave();
  records_.tracer.left(running_event());
  exit == preempt::Exit::interrupted ? park(now_ns) : fail();
  return exit;
}

void Executor::count_preemption() {
  const preempt::Trigger trigger = interrupts_.take_trigger();
  // With no such message, it was the watchdog that raised the flag.
  if (mailbox_.least_time() > running_event().key.time) return;
  if (trigger == preempt::Trigger::poll) ++records_.counts.left_at_poll;
  if (trigger == preempt::Trigger::tick) ++records_.counts.left_at_tick;
  if (trigger == preempt::Trigger::ipi) ++records_.counts.left_at_ipi;
}

History* Executor::running_history() const {
  const bool in_history = logged_ && (log_.opened().flags & LogEntry::kInHistory) != 0;
  return in_history ? &rank_.histories.of(running_event().destination) : nullptr;
}

void Executor::park(std::int64_t now_ns) {
  const Event event = running_event();
  ParkedEvent& parked = fibers_.park();
  parked.event = event;
  parked.parked_ns = rank_.clock.now_ns();
  parked.timing = timing_.on ? timing_ : EventTiming{.on = true, .start_ns = now_ns};
  timing_ = {};
  if (logged_) log_.save_opened(parked.entry);
}

void Executor::fail() {
  timing_ = {};
  const Event event = running_event();
  Activation::Failure failure = activation().failure();
  if (logged_ && failure.cause == Halt::Cause::out_of_memory) failure.cause = Halt::Cause::memory_in_use;
  if (activation().event().key != event.key && failure.cause == Halt::Cause::fault) {
    failure.text += fmt::format(" (in replaying its event at time {}, which had not failed)", activation().now());
  }
  activation().discard();
  halts_.add(activation().describe(failure, event.key, event.destination, type_name_of(event)));
  if (logged_) {
    log_.close_empty(rank_.lps.record(event.destination));
  } else {
    release_payload(event, records_.account);
  }
}

void Executor::overtake_parked() {
  ParkedEvent& parked = fibers_.most_urgent();
  if (std::exchange(parked.overtaken, true)) return;
  ++records_.counts.suspended;
  records_.tracer.mark(TimelineRecord::Kind::suspension, parked.event);
}

void Executor::warn_if_stuck(const ParkedEvent& parked) {
  const Event& event = parked.event;
  const bool certain = certain_ || event.key <= gvt_result_.gvt;
  if (!certain || parked.run_ns() < kStuckNs || warned_about_ == event.key) return;
  warned_about_ = event.key;
  rank_.job.sink.warn(fmt::format(
      "LP {} ({}) has been handling {} at time {} for 10 s, and no message can undo it; is it in an endless loop?",
      event.destination, rank_.job.population.type_name_of(event.destination), type_name_of(event), event.key.time));
}

// Taking events back.

bool Executor::is_straggler(const Event& event) const {
  return log_.has_passed(rank_.lps.record(event.destination), event.key) || fibers_.find(event.destination) != nullptr;
}

bool Executor::has_run_twin_of(const Event& anti_message) const {
  if (log_.has_processed_twin_of(anti_message)) return true;
  const ParkedEvent* parked = fibers_.find(anti_message.destination);
  return parked != nullptr && parked->event.key == anti_message.key.as(Kind::event) &&
         parked->event.incarnation == anti_message.incarnation;
}

void Executor::roll_back(LpId lp, const Key& from) {
  ++records_.counts.rollbacks;
  conflicts_.note_rollback(lp);
  const std::uint64_t undone_before = log_.undone();
  if (const ParkedEvent* parked = fibers_.find(lp)) {
    ++records_.counts.preempted_rollbacks;
    abandon(*parked);
  }
  undo(lp, from);
  if (records_.tracer.on()) records_.tracer.rolled_back(lp, from.time, log_.undone() - undone_before);
}

void Executor::undo(LpId lp, const Key& from) {
  log_.roll_back(lp, from);
  records_.counts.faults_contained += halts_.roll_back(lp, from);
}

void Executor::abandon(const ParkedEvent& parked) {
  const Event event = parked.event;
  ++records_.counts.abandoned;
  records_.tracer.mark(TimelineRecord::Kind::abandon, event);
  event_ns_ += parked.run_ns();
  abandoned_ns_ += parked.run_ns();
  if (logged_) log_.reopen(parked.entry);
  fibers_.abandon(parked);
  if (!logged_) return release_payload(event, records_.account);
  // Logged as an event that sent nothing, it is undone like any other.
  log_.close_empty(rank_.lps.record(event.destination));
  undo(event.destination, event.key);
}

// Committing.

Key Executor::commit_bound() const {
  const Halt* halt = halts_.least();
  return halt != nullptr ? std::min(gvt_result_.gvt, halt->bound()) : gvt_result_.gvt;
}

void Executor::drop_committed_checkpoints(LpId lp) {
  // A parked event is in its history and not below the bound, so its LP is passed over.
  History* history = rank_.histories.find(lp);
  if (history != nullptr && history->all_committed(commit_bound())) history->forget(records_.account);
}

std::optional<Halt> Executor::cut() {
  std::optional<Halt> certain;
  if (const Halt* halt = halts_.least(); halt != nullptr && (certain_ || (logged_ && halt->key < gvt_result_.gvt)))
    certain = *halt;
  const Key bound = commit_bound();
  // The model did not cause these rollbacks, so they are left out of the figures.
  const EngineCounts counts = records_.counts;
  const std::int64_t undone_before_ns = undone_ns();
  while (fibers_.has_parked()) abandon(fibers_.most_urgent());
  halts_.clear();
  log_.cut(bound);
  records_.counts = counts;
  cut_ns_ += undone_ns() - undone_before_ns;
  return certain;
}

void Executor::coast_forward(Activation& activation, LpId lp) {
  History* history = rank_.histories.find(lp);
  if (history == nullptr || !history->stale()) return;
  checkpointer_.restore(activation, rank_.lps.record(lp), *history);
  history->forget(records_.account);
}

}  // namespace tw::engine
