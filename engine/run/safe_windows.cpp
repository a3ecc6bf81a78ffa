#include "engine/run/safe_windows.hpp"

#include <algorithm>
#include <numeric>

#include "engine/job/collective.hpp"

namespace tw::engine {
namespace {

/// A rank and its copy may fill this share of its memory limit.
constexpr double kFullest = 0.75;

}  // namespace

/// One rank's part of a survey, or several ranks'.
struct SafeWindows::Report {
  WindowPolicy::Survey survey;
  int workers = 0;
  bool lps_moved = false;

  void merge(const Report& more) {
    survey.awake_ns += more.survey.awake_ns;
    survey.held_ns += more.survey.held_ns;
    survey.bytes = std::max(survey.bytes, more.survey.bytes);
    survey.may_copy = survey.may_copy && more.survey.may_copy;
    survey.may_restart = survey.may_restart && more.survey.may_restart;
    survey.construct_ns = std::max(survey.construct_ns, more.survey.construct_ns);
    workers += more.workers;
    lps_moved = lps_moved || more.lps_moved;
  }
  template <class Archive>
  void serialize(Archive& archive) {
    archive(survey.awake_ns, survey.held_ns, survey.bytes, survey.may_copy, survey.may_restart, survey.construct_ns,
            workers, lps_moved);
  }
};

SafeWindows::SafeWindows(RankState& rank, Carryover& carryover, WorkerSet& workers, GvtEngine& gvt)
    : rank_(rank),
      carryover_(carryover),
      policy_(carryover.windows),
      workers_(workers),
      gvt_(gvt),
      allowed_(rank.job.settings.allows_safe_windows()),
      is_rank_0_(rank.job.cluster.rank() == 0) {}

void SafeWindows::begin(std::int64_t construct_ns) {
  construct_ns_ = construct_ns;
  policy_.begin(rank_.clock.now_ns());
}

bool SafeWindows::wants_pause(std::int64_t now_ns) {
  if (!allowed_ || !is_rank_0_) return false;
  const std::optional<Time> gvt = gvt_.gvt_time();
  return gvt &&
         policy_.wants_pause({now_ns, *gvt, gvt_.committed(), gvt_.running()}, gvt_.take_delays(), active_workers_);
}

SafeWindows::Report SafeWindows::report(bool has_run) {
  WorkerTime sum;
  for (const WorkerTime& time : workers_.time_spent()) sum.merge(time);
  const WorkerTime before = std::exchange(reported_, sum);
  const auto gain = [&](auto figure) { return static_cast<double>(figure(sum) - figure(before)); };

  Report mine{.survey = {}, .workers = rank_.active_threads()};
  WindowPolicy::Survey& survey = mine.survey;
  survey.awake_ns = gain([](const WorkerTime& time) { return time.busy_ns + time.waiting_ns; });
  survey.held_ns = gain([](const WorkerTime& time) {
    return time.held_back(HoldReason::window) + time.held_back(HoldReason::no_events);
  });
  const std::uint64_t used = rank_.budget.used();
  survey.bytes = used - (has_copy_ ? std::min(copy_bytes_, used / 2) : 0);
  // Until the first stretch of events, the constructors' messages are on their way, and a copy would miss them.
  survey.may_copy =
      has_run && 2 * static_cast<double>(survey.bytes) <= kFullest * static_cast<double>(rank_.budget.limit());
  survey.has_copy = has_copy_;
  survey.may_restart = carryover_.may_start_again;
  survey.construct_ns = construct_ns_;
  return mine;
}

void SafeWindows::close() {
  drop_copy();
  plan_ = {};
  policy_.close();
}

void SafeWindows::suspend() {
  close();
  policy_.suspend(rank_.clock.now_ns());
}

void SafeWindows::drop_copy() {
  if (std::exchange(has_copy_, false)) workers_.each([](Worker& worker) { worker.drop_checkpoints(); });
}

void SafeWindows::plan(const PauseFacts& pause, const Stretch& last, const std::function<bool()>& coast_forward) {
  if (!allowed_) return;
  comm::Cluster& cluster = rank_.job.cluster;
  Report mine = report(last.has_run);
  mine.lps_moved = last.lps_moved;
  const Report all = combine_on_rank_0(cluster, mine, [](Report& sum, const Report& more) { sum.merge(more); });
  WindowPlan next;
  if (is_rank_0_) {
    const std::int64_t now_ns = rank_.clock.now_ns();
    active_workers_ = all.workers;
    policy_.note_delays(now_ns, gvt_.take_delays());
    if (all.lps_moved) policy_.forget_delays(now_ns);
    next = policy_.plan({now_ns, pause.gvt.time, pause.committed}, all.survey);
  }
  const WindowPlan before = std::exchange(plan_, from_rank_0(cluster, next));

  if (plan_.window > 0 && before.window == 0) {
    if (!coast_forward()) return;
    // Shadow copies and cached checkpoints are of no use to bare events.
    rank_.space.trim();
  }
  if (plan_.copies) copy(all.survey.bytes);
  if (plan_.window == 0) drop_copy();
}

void SafeWindows::copy(std::uint64_t bytes) {
  const std::int64_t start_ns = rank_.clock.now_ns();
  const std::uint64_t used_before = rank_.budget.used();
  const std::vector<int> failed =
      workers_.collect<int>([](Worker& worker) { return worker.save_recovery_point() ? 0 : 1; });
  const bool succeeded = rank_.job.cluster.sum(std::reduce(failed.begin(), failed.end())) == 0;
  copy_bytes_ = (has_copy_ ? copy_bytes_ : 0) + std::max(rank_.budget.used(), used_before) - used_before;
  // A copy that failed must be dropped like any other.
  has_copy_ = true;
  if (!succeeded) plan_ = {};
  const std::int64_t now_ns = rank_.clock.now_ns();
  if (is_rank_0_) policy_.note_copy(succeeded, now_ns, now_ns - start_ns, bytes);
}

bool SafeWindows::recover(const PauseFacts& pause) {
  if (is_rank_0_) policy_.note_recovery(rank_.clock.now_ns(), pause.gvt.time, has_copy_);
  carryover_.replay_through = std::max(carryover_.replay_through, pause.gvt);
  carryover_.writer.discard();
  carryover_.writer.skip_what_was_written();
  if (!has_copy_) return false;
  // Every queue must be empty before any worker sends its copy of the events.
  workers_.each([](Worker& worker) { worker.discard_pending(); });
  workers_.each([](Worker& worker) { worker.restore_recovery_point(); });
  return true;
}

}  // namespace tw::engine
