#include "engine/worker/worker.hpp"

namespace tw::engine {

Worker::Worker(int index, RankState& rank, nic::ControlProgram& card, preempt::Line* line, std::int64_t tick_period_ns)
    : rank_(rank),
      mailbox_(rank.mailboxes[static_cast<std::size_t>(index)]),
      card_(card),
      index_(index),
      records_(rank, index),
      pending_(rank.pools[static_cast<std::size_t>(index)], records_.account, rank.partition().any_local_id()),
      router_(index, rank.partition(), pending_, rank.pools[static_cast<std::size_t>(index)], rank.mailboxes),
      interrupts_(rank.job.settings, card.port(index), line, tick_period_ns),
      executor_(rank, {records_, pending_, router_, interrupts_, mailbox_, gvt_result_}),
      scheduler_(rank, pending_, executor_, records_.tracer),
      throttle_(rank.others_are_awake(), rank.shares_cores),
      walker_(rank, ids_, executor_, interrupts_, router_, records_),
      recovery_point_(rank.lps, rank.histories, records_.account) {
  adopt_assignment();
}

// The queue frees the payloads of what was still in the mailbox.
Worker::~Worker() { receive(); }

Worker::Activity Worker::step() {
  meter_.begin_step(rank_.clock.now_ns());
  records_.sampler.note_time(meter_.step_start_ns());
  const bool committed = rank_.gvt_result.read(gvt_result_seen_, gvt_result_) && gvt_result_.pause == 0 && commit();
  const bool received = receive();
  if (gvt_result_.pause != 0 && (!executor_.must_finish_event() || rank_.ending_now.load(std::memory_order_relaxed))) {
    return pause();
  }

  const std::uint64_t processed_before = records_.counts.processed;
  const std::uint64_t rollbacks_before = records_.counts.rollbacks;
  HoldReason reason{};
  const Scheduler::Outcome batch = run_batch(reason);
  const bool ran = batch.resumed || records_.counts.processed != processed_before;
  const bool busy = committed || received || ran || batch.changed || records_.counts.rollbacks != rollbacks_before;
  if (busy) publish();

  // Whatever parked an event is waiting in the mailbox, and comes before a turn at the control program.
  const bool takes_turn = rank_.job.settings.progress != Progress::dedicated &&
                          (!batch.interrupted || mailbox_.empty()) && !(ran && can_skip_turn());
  const bool idle = !(takes_turn && card_.step(nic::Caller::worker)) && !busy;
  meter_.end_step(ran ? std::nullopt : std::optional{reason}, idle);
  return idle ? Activity::idle : Activity::busy;
}

bool Worker::can_skip_turn() {
  return !rank_.others_are_awake() && throttle_.has_room(gvt_result_, pending_.top().key.time);
}

bool Worker::receive() {
  if (mailbox_.empty()) return false;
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
  Scheduler::Outcome outcome = scheduler_.run_batch(bound, meter_.step_start_ns());
  outcome.changed = outcome.changed || purged;
  reason = outcome.held_back ? bound.reason : HoldReason::no_events;
  return outcome;
}

void Worker::publish() {
  router_.flush(rank_.job.settings.preempt != Preempt::off ? &card_ : nullptr);
  if (!records_.totals.output.records.empty()) rank_.output.push(records_.totals.output);

  LocalMinimum minimum{pending_.top().key,
                       kLastKey,
                       executor_.log().output_floor(),
                       records_.totals.committed,
                       records_.counts.processed,
                       router_.take_least_delay(),
                       {meter_.running_ns(), executor_.event_ns() - executor_.undone_ns()}};
  if (executor_.has_parked()) lower(minimum.floor, executor_.parked_key());
  if (const Halt* halt = executor_.least_halt()) {
    minimum.halt = halt->key;
    lower(minimum.floor, just_after(halt->key));
  }
  mailbox_.publish(minimum);
}

Worker::Activity Worker::pause() {
  certain_halt_ = executor_.cut();
  throttle_.pause(optimism_totals());
  meter_.pause();
  interrupts_.stop_ticks();
  publish();
  records_.account.flush();
  rank_.paused_workers.fetch_add(1, std::memory_order_release);
  return Activity::paused;
}

Optimism::Totals Worker::optimism_totals() const {
  const WorkerTime& time = meter_.time();
  return {.now_ns = meter_.step_start_ns(),
          .held_back_ns = time.held_back(HoldReason::window) + time.held_back(HoldReason::memory) +
                          time.held_back(HoldReason::credit),
          .coasting_ns = executor_.coasting_ns(),
          .processed = records_.counts.processed,
          .undone = executor_.log().undone(),
          .committed = records_.totals.committed,
          .gvt = gvt_result_.gvt.time};
}

WorkerTime Worker::time_spent() const {
  WorkerTime time = meter_.time();
  time.event_ns = executor_.event_ns();
  time.undone_ns = executor_.undone_ns();
  time.coasting_ns = executor_.coasting_ns();
  return time;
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
  for_each_id(std::exchange(ids_, partition.ids_of_worker(index_)), [&](LpId lp) {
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
  receive();
  publish();
  meter_.resume(rank_.clock.now_ns(), plan.start_ns);
  // This comes before the new GVT result is read, in which GVT is zero.
  throttle_.resume(plan, optimism_totals());
  rank_.gvt_result.read(gvt_result_seen_, gvt_result_);
}

}  // namespace tw::engine
