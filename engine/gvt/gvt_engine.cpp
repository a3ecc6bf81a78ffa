#include "engine/gvt/gvt_engine.hpp"

#include <mutex>

namespace tw::engine {
namespace {

/// The progress thread begins a round at most this often, since each takes cache lines from every worker.
constexpr std::int64_t kPolledRoundNs = 5'000;
/// Nor do workers begin one until this has passed for each of them beyond two. A scan takes about half of that.
constexpr std::int64_t kRoundNsPerWorker = 40;

Reduction reduction_among(const std::vector<int>& ranks, int own) {
  return {static_cast<int>(std::ranges::lower_bound(ranks, own) - ranks.begin()), static_cast<int>(ranks.size())};
}

}  // namespace

GvtEngine::GvtEngine(RankState& rank, Client& client)
    : rank_(rank),
      client_(client),
      several_ranks_(rank.others_are_awake()),
      reduction_(reduction_among(rank.partition().awake_ranks(), rank.job.cluster.rank())),
      // The outboxes come last, and stay empty where no other rank is awake.
      sights_(several_ranks_ ? rank.mailboxes.size() : static_cast<std::size_t>(rank.workers)) {}

void GvtEngine::restart() {
  in_flight_.forget();
  // GVT starts from zero, since it may have passed an event that found no memory and must run again.
  result_ = {};
  gvt_time_.store(-1, std::memory_order_relaxed);
  rank_.gvt_result.post(result_);
  stopped_ = false;
}

void GvtEngine::resume() {
  result_.pause = 0;
  rank_.gvt_result.post(result_);
  stopped_ = false;
}

bool GvtEngine::step(nic::Caller caller) {
  const bool was_waiting = reduction_.waiting();
  const bool moved = conclude_round();
  // A worker runs a batch before it joins the next round; otherwise the round would report the same minimum.
  const bool too_soon = was_waiting && caller == nic::Caller::worker && result_.pause == 0;
  if (reduction_.waiting() || too_soon || stopped_) return moved;
  round_is_due_ = round_is_due_ || round_is_due(caller);
  if (!round_is_due_ || !client_.hold_channels()) return moved;
  round_is_due_ = false;
  reduction_.contribute(survey());
  return conclude_round() || moved;
}

bool GvtEngine::round_is_due(nic::Caller caller) {
  if (caller == nic::Caller::progress_thread) {
    const std::int64_t now_ns = rank_.clock.now_ns();
    if (now_ns - last_round_ns_ < kPolledRoundNs) return false;
    last_round_ns_ = now_ns;
    return true;
  }
  if (const int further_workers = rank_.active_threads() - 2; further_workers > 0) {
    const std::int64_t now_ns = rank_.clock.now_ns();
    if (now_ns - last_scan_ns_ < kRoundNsPerWorker * further_workers) return false;
    last_scan_ns_ = now_ns;
  }
  if (several_ranks_) return true;
  for (std::size_t i = 0; i < sights_.size(); ++i) {
    if (rank_.mailboxes[i].has_changed(sights_[i])) return true;
  }
  return false;
}

RoundSummary GvtEngine::survey() {
  RoundSummary summary;
  // This is read first: whatever the paused workers sent is then in the outbox or the output queue.
  const int paused = rank_.paused_workers.load(std::memory_order_acquire);
  summary.still_sending = paused < rank_.partition().active_workers() ? 1 : 0;

  // The lines are in other cores' caches, and asking for several at once overlaps the waits.
  constexpr std::size_t kFetchedAhead = 4;
  for (std::size_t i = 0; i < std::min(kFetchedAhead, sights_.size()); ++i) rank_.mailboxes[i].prefetch();
  rank_.scans.begin_scan();
  for (std::size_t i = 0; i < sights_.size(); ++i) {
    if (i + kFetchedAhead < sights_.size()) rank_.mailboxes[i + kFetchedAhead].prefetch();
    const LocalMinimum minimum = rank_.mailboxes[i].scan(sights_[i]);
    lower(summary.floor, minimum.floor);
    lower(summary.halt, minimum.halt);
    lower(summary.output_floor, minimum.output_floor);
    summary.committed += minimum.committed;
    summary.processed += minimum.processed;
    summary.running.add(minimum.running);
    summary.least_delay = std::min(summary.least_delay, minimum.least_delay);
    if (i >= rank_.owner_of_channel(0))
      summary.least_undelivered = std::min(summary.least_undelivered, minimum.floor.time);
  }
  summary.horizon = summary.floor.time;
  committed_here_.store(summary.committed, std::memory_order_relaxed);

  client_.contribute(summary);
  if (several_ranks_) in_flight_.contribute(summary);
  return summary;
}

bool GvtEngine::conclude_round() {
  const std::optional<RoundSummary> all = reduction_.advance([&](int rank, const Token& token) {
    client_.send(rank_.partition().awake_ranks()[static_cast<std::size_t>(rank)], token);
  });
  if (!all) return false;
  ++rounds_;
  const bool valid = in_flight_.conclude(*all);
  committed_.store(all->committed, std::memory_order_relaxed);
  running_ns_.store(all->running.all_ns, std::memory_order_relaxed);
  useful_ns_.store(all->running.useful_ns, std::memory_order_relaxed);
  const GvtResult before = result_;
  if (before.pause == 0) {
    if (valid) {
      result_.gvt = std::max(result_.gvt, all->floor);
      gvt_time_.store(result_.gvt.time, std::memory_order_release);
    }
    result_.horizon = all->horizon;
  }
  note_delay(all->least_delay);
  stopped_ = !client_.conclude(*all, valid, result_);
  // Posting takes the line from every worker.
  if (result_ != before) rank_.gvt_result.post(result_);
  return stopped_ || before.gvt < result_.gvt || before.horizon < result_.horizon ||
         before.safe_before < result_.safe_before;
}

void GvtEngine::note_delay(Time delay) {
  if (delay >= delays_admit_below_.load(std::memory_order_relaxed)) return;
  const std::scoped_lock held{delays_lock_};
  delays_.add(delay);
  delays_admit_below_.store(delays_.admits_below(), std::memory_order_relaxed);
}

ShortestDelays GvtEngine::take_delays() {
  const std::scoped_lock held{delays_lock_};
  delays_admit_below_.store(kNever, std::memory_order_relaxed);
  return std::exchange(delays_, {});
}

}  // namespace tw::engine
