#include "engine/worker/worker.hpp"

namespace tw::engine {
namespace {

/// Each try for a turn at the control program may take a cache line from every other worker. So a worker waits this
/// long between tries, for each thread beyond two.
constexpr std::int64_t kTurnGapNsPerThread = 250;

}  // namespace

Worker::Worker(int index, RankState& rank, nic::ControlProgram& card, Seat& seat, std::int64_t tick_period_ns)
    : rank_(rank),
      mailbox_(rank.mailboxes[static_cast<std::size_t>(index)]),
      card_(card),
      index_(index),
      channel_(rank.channel_of(index)),
      seat_(&seat),
      records_(rank, index),
      pending_(rank.pools[static_cast<std::size_t>(index)], records_.account, rank.partition().any_local_id()),
      router_(index, rank.partition(), pending_, rank.pools[static_cast<std::size_t>(index)], records_.account.mail(),
              {rank.mailboxes, static_cast<std::size_t>(rank.workers), rank.owner_of_channel(channel_)}),
      interrupts_(rank.job.settings, card.port(index), seat, tick_period_ns),
      executor_(rank, {records_, pending_, router_, interrupts_, mailbox_, gvt_result_}),
      scheduler_(rank, pending_, executor_, records_.tracer),
      throttle_(rank.others_are_awake(), rank.shares_cores),
      walker_(rank, ids_, executor_, interrupts_, router_, records_),
      recovery_point_(rank.lps, rank.histories, records_.account),
      meter_(&pooled_meter_) {
  adopt_assignment();
}

// The queue frees the payloads of what was still in the mailbox.
Worker::~Worker() { receive(); }

Worker::Step Worker::step(Duty duty) {
  meter_->begin_step(rank_.clock.now_ns());
  records_.sampler.note_time(meter_->step_start_ns());
  const bool committed = rank_.gvt_result.read(gvt_result_seen_, gvt_result_) && gvt_result_.pause == 0 && commit();
  const bool received = receive();
  if (gvt_result_.pause != 0 && (!executor_.must_finish_event() || rank_.ending_now.load(std::memory_order_relaxed))) {
    pause();
    return {Activity::paused, HoldReason::pause};
  }

  const std::uint64_t processed_before = records_.counts.processed;
  const std::uint64_t rollbacks_before = records_.counts.rollbacks;
  HoldReason reason{};
  const Scheduler::Outcome batch = duty == Duty::run_events ? run_batch(reason) : Scheduler::Outcome{};
  const bool ran = batch.resumed || records_.counts.processed != processed_before;
  const bool changed = batch.changed || records_.counts.rollbacks != rollbacks_before;
  const bool busy = committed || received || ran || changed;
  if (busy) publish(throttle_.reach());

  const bool idle = !take_turn(ran, batch.interrupted) && !busy;
  const std::optional<HoldReason> held = ran ? std::nullopt : std::optional{reason};
  meter_->end_step(held, idle);
  return {idle ? Activity::idle : Activity::busy, held, changed};
}

bool Worker::take_turn(bool ran, bool interrupted) {
  // Whatever parked an event is waiting in the mailbox, and comes first.
  if (interrupted && !mailbox_.empty()) return false;
  const bool moved = channel_ != 0 && card_.step_channel(channel_);
  if (rank_.job.settings.progress == Progress::dedicated || meter_->step_start_ns() < next_turn_ns_ ||
      (ran && can_skip_turn())) {
    return moved;
  }
  next_turn_ns_ = meter_->step_start_ns() + turn_gap_ns_;
  return card_.step(nic::Caller::worker) || moved;
}

void Worker::take_seat(Seat& seat) {
  if (std::exchange(seat_, &seat) == &seat) return;
  ++records_.counts.steals;
  interrupts_.take_seat(seat);
  records_.tracer.set_thread(seat.thread);
}

void Worker::report_work() {
  const auto gain = [](std::int64_t& reported_ns, std::int64_t ns) { return ns - std::exchange(reported_ns, ns); };
  seat_->meter.add_work(gain(reported_event_ns_, executor_.event_ns()),
                        gain(reported_undone_ns_, executor_.undone_ns()),
                        gain(reported_coasting_ns_, executor_.coasting_ns()));
}

Time Worker::next_time() {
  const Time pending = pending_.top().key.time;
  return executor_.has_parked() ? std::min(pending, executor_.parked_key().time) : pending;
}

bool Worker::can_skip_turn() {
  return !rank_.others_are_awake() && throttle_.has_room(gvt_result_, pending_.top().key.time);
}

bool Worker::receive() {
  if (mailbox_.empty()) return false;
  executor_.note_mail(mailbox_.least_time());
  Chunk* const chunks = mailbox_.take();
  for (const Chunk* chunk = chunks; chunk != nullptr; chunk = chunk->next) {
    // These lines are in another core's cache; asking for all at once overlaps the waits.
    __builtin_prefetch(chunk->next);
    for (const Event& event : chunk->events()) __builtin_prefetch(&event);
  }
  for (const Chunk* chunk = chunks; chunk != nullptr; chunk = chunk->next) {
    for (const Event& event : chunk->events()) pending_.push(event);
  }
  ChunkPool::return_to_pools(chunks);
  return true;
}

bool Worker::commit() {
  const Key output_floor = executor_.log().output_floor();
  executor_.commit();
  if (throttle_.adapt(gvt_result_, optimism_totals(), executor_.mean_event_ns())) {
    for_each_id(ids_, [&](LpId lp) { executor_.drop_committed_checkpoints(lp); });
    records_.account.flush();
  }
  return output_floor != executor_.log().output_floor() || !records_.totals.output.records.empty();
}

Scheduler::Outcome Worker::run_batch(HoldReason& reason) {
  if (executor_.is_surprise(pending_.top().key)) [[unlikely]] {
    rank_.needs_recovery.store(true, std::memory_order_relaxed);
    reason = HoldReason::pause;
    return {};
  }
  const bool purged = pending_.needs_purge();
  if (purged) pending_.purge(executor_.final_before());

  const RollbackLog& log = executor_.log();
  const Bound bound =
      throttle_.bound({gvt_result_, rank_.output.full(), pending_.top().key, log.size(), log.held_bytes(),
                       log.size() != 0 ? log.oldest().key : kLastKey, executor_.mean_event_ns()});
  if (bound.roll_back_oldest) {
    const Event oldest = log.oldest();
    executor_.roll_back(oldest.destination, oldest.key);
    executor_.commit();
  }
  Scheduler::Outcome outcome = scheduler_.run_batch(bound, meter_->step_start_ns());
  outcome.changed = outcome.changed || purged;
  reason = outcome.held_back ? bound.reason : HoldReason::no_events;
  return outcome;
}

void Worker::publish(Time reach) {
  // What is held back lies above the floor, which therefore covers it.
  router_.flush(rank_.job.settings.preempt != Preempt::off ? &card_ : nullptr, pending_.top().key.time + reach);
  if (!records_.totals.output.records.empty()) rank_.output.push(records_.totals.output);

  LocalMinimum minimum{pending_.top().key,
                       kLastKey,
                       executor_.log().output_floor(),
                       records_.totals.committed,
                       records_.counts.processed,
                       router_.take_least_delay(),
                       {meter_->running_ns() + running_before_ns_, executor_.event_ns() - executor_.undone_ns()}};
  if (executor_.has_parked()) lower(minimum.floor, executor_.parked_key());
  if (const Halt* halt = executor_.least_halt()) {
    minimum.halt = halt->key;
    lower(minimum.floor, just_after(halt->key));
  }
  mailbox_.publish(minimum);
}

void Worker::pause() {
  certain_halt_ = executor_.cut();
  throttle_.pause(optimism_totals());
  meter_->pause();
  interrupts_.stop_ticks();
  report_work();
  publish();
  records_.account.flush();
  rank_.paused_workers.fetch_add(1, std::memory_order_release);
}

Optimism::Totals Worker::optimism_totals() const {
  const WorkerTime& time = meter_->time();
  return {.now_ns = meter_->step_start_ns(),
          .held_back_ns = time.held_back(HoldReason::window) + time.held_back(HoldReason::memory) +
                          time.held_back(HoldReason::credit),
          .coasting_ns = executor_.coasting_ns(),
          .processed = records_.counts.processed,
          .undone = executor_.log().undone(),
          .committed = records_.totals.committed,
          .gvt = gvt_result_.gvt.time};
}

std::int64_t Worker::rollback_ns() const {
  // Checkpoints are spaced to cost as much as coasting does. Pauses cause their share of both.
  const auto undone_ns = static_cast<double>(executor_.undone_ns());
  const double models_share = 1 - static_cast<double>(executor_.cut_ns()) / (undone_ns + 1);
  return static_cast<std::int64_t>(models_share * (undone_ns + 2 * static_cast<double>(executor_.coasting_ns())));
}

void Worker::drop_checkpoints() {
  recovery_point_.drop();
  tidy_pending();
  const auto drop = [&](LpId lp) {
    History* history = rank_.histories.find(lp);
    if (history != nullptr && !history->stale()) history->forget(records_.account);
  };
  if (rank_.histories.was_used()) for_each_id(ids_, drop);
  records_.account.flush();
}

PendingSet& Worker::tidy_pending() {
  receive();
  pending_.purge(kNever);
  return pending_;
}

void Worker::adopt_assignment() {
  const Partition& partition = rank_.partition();
  bool lost_any = false;
  for_each_id(std::exchange(ids_, partition.ids_of_workers(index_, index_ + 1)), [&](LpId lp) {
    if (partition.worker_of(lp) == index_) return;
    lost_any = true;
    // A place in this worker's log would mean something else in another's.
    rank_.lps.record(lp).last_entry = EventLog::kNowhere;
    rank_.lps.record(lp).last_time = LpRecord::kNoEvent;
  });
  scheduler_.set_lp_count(count_ids(ids_));
  if (lost_any) router_.forward_pending();
}

bool Worker::save_recovery_point() {
  const bool saved = recovery_point_.save(ids_, tidy_pending(), records_.totals);
  records_.account.flush();
  return saved;
}

void Worker::discard_pending() {
  receive();
  pending_.clear();
}

void Worker::restore_recovery_point() {
  recovery_point_.restore(router_, records_.totals);
  records_.account.flush();
}

void Worker::prepare_to_run(const ExecutionPlan& plan) {
  certain_halt_.reset();
  executor_.set_mode(plan.mode);
  running_before_ns_ += meter_->running_ns();
  // A worker beyond the threads runs only in a pool.
  meter_ = plan.pooled || index_ != seat_->thread ? &pooled_meter_ : &seat_->meter;
  running_before_ns_ -= meter_->running_ns();
  turn_gap_ns_ = kTurnGapNsPerThread * std::max(0, rank_.active_threads() - 2);
  receive();
  publish();
  for (TimeMeter* meter : {&pooled_meter_, &seat_->meter}) meter->resume(rank_.clock.now_ns(), plan.start_ns);
  // This comes before the new GVT result is read, in which GVT is zero.
  throttle_.resume(plan, optimism_totals());
  rank_.gvt_result.read(gvt_result_seen_, gvt_result_);
}

}  // namespace tw::engine
