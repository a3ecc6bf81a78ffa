#include "engine/worker/worker.hpp"

#include <algorithm>
#include <cmath>

#include "engine/worker/history.hpp"

namespace tw::engine {
namespace {

constexpr int kSoloBatch = 4096;
constexpr std::int64_t kSoloBatchNs = 500'000;
constexpr std::uint64_t kMostHeldBytes = std::uint64_t{64} << 20;
constexpr std::int64_t kReliefPeriodNs = 10'000'000;

}  // namespace

Worker::Worker(int index, RankState& rank_state, nic::ControlProgram& card, preempt::Line* line,
               std::int64_t tick_period_ns)
    : rank_state_(rank_state),
      settings_(rank_state.job.settings),
      lps_(rank_state.lps),
      mailbox_(rank_state.mailboxes[static_cast<std::size_t>(index)]),
      pool_(rank_state.pools[static_cast<std::size_t>(index)]),
      card_(card),
      port_(card.port(index)),
      line_(line),
      index_(index),
      account_(rank_state.budget),
      pending_(pool_, account_, lps_.ids().first),
      router_(lps_, pending_, pool_, rank_state.mailboxes),
      speculation_(lps_, pending_, router_, totals_, account_, counts_),
      handlers_(lps_, settings_),
      optimism_(rank_state.job.cluster.size() > 1, settings_.oversubscribed),
      tick_policy_(line != nullptr ? tick_period_ns : 0, settings_.tick_alpha),
      current_(std::make_unique<Activation>(rank_state.job, lps_, account_)),
      dispatch_body_([this] { dispatch(); }),
      tracer_(rank_state.job, lps_, rank_state.clock, index) {
  totals_.statistics = Statistics{rank_state.job.counters, rank_state.job.tallies};
  port_.connect(line, &preempt::this_thread.guards);
  take_ownership();
}

Worker::~Worker() {
  receive();
  set_ticks(0);
}

Worker::Activity Worker::step() {
  const std::int64_t before_ns = std::exchange(now_ns_, rank_state_.clock.now_ns());
  if (std::exchange(held_back_, false) && counts_.processed == processed_before_step_)
    held_back_ns_ += now_ns_ - before_ns;
  processed_before_step_ = counts_.processed;
  (std::exchange(was_idle_, false) ? time_.waiting_ns : time_.busy_ns) += now_ns_ - before_ns;

  if (rank_state_.gvt_result.read(verdict_seen_, verdict_)) obey_verdict();
  changed_ = receive() || changed_;
  // An unlogged event cannot be taken back, so it is finished first.
  if (verdict_.pause != 0 && (logging() || parked_.empty() || rank_state_.ending_now.load(std::memory_order_relaxed))) {
    return pause();
  }

  const bool parked = !rank_state_.output.full() && run() == preempt::Exit::interrupted;
  const bool busy = changed_ || counts_.processed != processed_before_step_;
  if (busy) publish();
  // Whatever parked an event is waiting in the inbox, and comes first.
  const bool takes_turn = settings_.progress != Progress::dedicated && (!parked || mailbox_.empty());
  const bool card_moved = takes_turn && card_.step(nic::Caller::worker);
  was_idle_ = !busy && !card_moved;
  return was_idle_ ? Activity::idle : Activity::busy;
}

WorkerTime Worker::time_spent() const {
  WorkerTime time = time_;
  time.undone_ns += speculation_.undone_ns();
  return time;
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
  ChunkPool::send_home(chunks);
  return true;
}

Key Worker::commit_bound() const {
  const Halt* halt = speculation_.least_halt();
  return halt != nullptr ? std::min(verdict_.gvt, halt->bound()) : verdict_.gvt;
}

Optimism::Totals Worker::optimism_totals() const {
  return {now_ns_,           held_back_ns_,    recovery_ns_, counts_.processed, speculation_.undone(),
          totals_.committed, verdict_.gvt.time};
}

void Worker::obey_verdict() {
  if (!logging() || verdict_.pause != 0) return;
  const Key output_floor = speculation_.output_floor();
  speculation_.commit(commit_bound());
  changed_ = changed_ || output_floor != speculation_.output_floor() || !totals_.output.records.empty();
  optimism_.adapt(optimism_totals(), handlers_.mean_event_ns());
  if (verdict_.short_of_memory != 0 && now_ns_ - last_relief_ns_ > kReliefPeriodNs) relieve_memory();
}

void Worker::relieve_memory() {
  last_relief_ns_ = now_ns_;
  optimism_.relieve_memory();
  const Key bound = commit_bound();
  for (LpId lp = router_.own().first; lp != router_.own().end(); ++lp) {
    if (!lps_.record(lp).has_history) continue;
    History& history = lps_.history(lp);
    // A parked event is in its history and not below the bound, so its LP is passed over.
    if (history.all_committed(bound)) history.forget(account_);
  }
  account_.flush();
}

void Worker::set_bounds() {
  const bool solo = rank_state_.mode == ExecutionMode::sequential;
  if (pending_.cluttered()) {
    pending_.purge(solo ? kNever : verdict_.gvt.time);
    // The floor may have gone with it.
    changed_ = true;
  }
  events_left_ = solo ? kSoloBatch : optimism_.batch();
  time_left_ns_ = solo ? kSoloBatchNs : optimism_.batch_ns(handlers_.mean_event_ns());
  window_end_ = solo ? kNever : LpRecord::kNoEvent;

  if (logging() && verdict_.short_of_memory == 0 && verdict_.congested == 0 && !optimism_.suspended()) {
    window_end_ = std::max(verdict_.horizon, verdict_.gvt.time) + optimism_.window();
    const std::uint64_t most_held = std::min(
        kMostHeldBytes, rank_state_.budget.limit() / 4 / static_cast<std::uint64_t>(rank_state_.active_workers));
    const auto fullness = [&](std::size_t times) {
      return speculation_.size() >= times * optimism_.most_uncommitted() ||
             speculation_.held_bytes() >= times * most_held;
    };
    if (fullness(1)) {
      // The log is freed oldest first, so an event that ran far ahead keeps all later ones in it. Those below it
      // must still run; once they have filled the log again, it is rolled back. That is safe only above this
      // worker's own floor, which is what holds GVT below it.
      if (pending_.top().key.time == verdict_.gvt.time) optimism_.note_held_tie();
      const Event oldest = speculation_.oldest();
      const bool in_the_way = pending_.top().key < oldest.key;
      if (in_the_way && fullness(2)) {
        roll_back(oldest.destination, oldest.key);
        speculation_.commit(commit_bound());
      }
      window_end_ = in_the_way ? std::min(window_end_, std::nextafter(oldest.key.time, -1.0)) : LpRecord::kNoEvent;
    } else {
      events_left_ = std::min(events_left_, static_cast<int>(optimism_.most_uncommitted() - speculation_.size()));
    }
  }

  const bool careful = !parked_.empty() || pending_.awaits_twins() || speculation_.least_halt() != nullptr;
  fence_ = careful ? LpRecord::kNoEvent : std::min(window_end_, settings_.end_time);
}

void Worker::publish() {
  router_.flush(settings_.preempt != Preempt::off ? &card_ : nullptr);
  if (!totals_.output.records.empty()) rank_state_.output.leave(totals_.output);

  LocalMinimum minimum{pending_.top().key, kLastKey, speculation_.output_floor(), totals_.committed, counts_.processed};
  if (!parked_.empty()) lower(minimum.floor, parked_.back().event.key);
  if (const Halt* halt = speculation_.least_halt()) {
    minimum.halt = halt->key;
    lower(minimum.floor, just_after(halt->key));
  }
  mailbox_.publish(minimum);
  changed_ = false;
}

Worker::Activity Worker::pause() {
  const Halt* halt = speculation_.least_halt();
  if (halt != nullptr && (!logging() || halt->key < verdict_.gvt)) certain_halt_ = *halt;
  const Key bound = commit_bound();
  const EngineCounts before = counts_;
  while (!parked_.empty()) abandon(parked_.size() - 1);
  speculation_.clear_halts();
  speculation_.cut(bound);
  // What a pause takes back says nothing of the model.
  counts_ = before;
  if (logging()) optimism_.pause(optimism_totals());

  set_ticks(0);
  publish();
  account_.flush();
  rank_state_.paused_workers.fetch_add(1, std::memory_order_release);
  return Activity::paused;
}

void Worker::set_ticks(std::int64_t period_ns) {
  if (std::exchange(tick_period_ns_, period_ns) != period_ns) line_->set_tick_period(period_ns);
}

}  // namespace tw::engine
