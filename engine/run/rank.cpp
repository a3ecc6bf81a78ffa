#include "engine/run/rank.hpp"

#include <algorithm>

#include "engine/job/exit_status.hpp"
#include "engine/run/phase.hpp"
#include "engine/run/profile_report.hpp"
#include "engine/run/results.hpp"
#include "engine/run/shared_data_monitor.hpp"
#include "engine/run/spooled_output.hpp"
#include "engine/run/user_signals.hpp"
#include "engine/worker/shared_streams.hpp"

namespace tw::engine {

Rank::Rank(const Job& job, nic::Clock& clock, ThreadPool& threads, comm::Transport* transport,
           const PreemptionPlan& preemption)
    : job_(job),
      state_(job, clock),
      mover_(state_),
      memory_(state_.budget.limit()),
      pauses_(state_),
      control_(state_, pauses_, memory_, transport, preemption.escalation),
      workers_(state_, threads, control_.card(), preemption.tick_period_ns),
      snapshots_(job, state_.lps, workers_),
      mode_(fastest_mode()) {}

Result Rank::run(SharedDataMonitor* monitor) {
  monitor_ = monitor;
  enter_stage(Stage::constructing);
  std::optional<Ending> ending = begin();
  if (monitor_ != nullptr) monitor_->begin_events();
  enter_stage(Stage::simulating);
  while (!ending) {
    run_until_pause();
    ending = use_pause();
  }
  enter_stage(Stage::finishing);
  return conclude(*ending);
}

std::optional<Ending> Rank::begin() {
  if (const Error error = snapshots_.prepare()) return Ending{Outcome::failed, error};
  const bool resuming = !job_.settings.resume_dir.empty();
  std::optional<Ending> ending = run_phase(state_, workers_, control_.output().writer(),
                                           [&](LpWalker& walker) { return walker.construct(resuming); });
  if (SharedStreams* streams = SharedStreams::current()) streams->adopt_constructors_changes(job_.cluster);
  if (ending || !resuming) return ending;
  if (const Error error = snapshots_.load()) return Ending{Outcome::failed, error};
  return std::nullopt;
}

void Rank::run_until_pause() {
  control_.resume(mode_);
  const auto active_workers = static_cast<std::uint64_t>(state_.partition().active_workers());
  const ExecutionPlan plan{mode_, memory_.speculation_bytes() / active_workers};
  workers_.each([&](Worker& worker) { worker.prepare_to_run(plan); });
  // Any collective will do to start the ranks' clocks together.
  if (start_ns_ == 0) first_error(job_.cluster, {});
  resumed_ns_ = state_.clock.now_ns();
  if (start_ns_ == 0) {
    start_ns_ = saved_ns_ = resumed_ns_;
    control_.output().start(start_ns_);
  }
  mover_.restart(control_.gvt().committed_here());
  if (mover_.wants_pause()) pauses_.request(kShareLoad);

  workers_.run([&] {
    request_pauses();
    return !pauses_.paused();
  });
  paused_ns_ = state_.clock.now_ns();
  control_.output().writer().release(kLastKey);
}

void Rank::request_pauses() {
  const std::int64_t now_ns = state_.clock.now_ns();
  if (mode_ != ExecutionMode::low_memory) {
    mover_.consider(now_ns, control_.gvt().committed_here());
  } else if (now_ns - resumed_ns_ >= memory_.low_memory_stay_ns()) {
    pauses_.request(kSpeculateAgain);
  }
  if (mover_.wants_pause()) pauses_.request(kShareLoad);
  if (mode_ == ExecutionMode::optimistic && memory_.wants_trim(now_ns, state_.budget.used())) pauses_.request(kTrim);
  if (monitor_ != nullptr && monitor_->step(now_ns, control_.gvt().committed_here())) pauses_.request(kEndNow);
  const double every_seconds = job_.settings.snapshot_every_seconds;
  if (every_seconds > 0 && static_cast<double>(now_ns - saved_ns_) >= every_seconds * 1e9) pauses_.request(kSave);
}

std::optional<Ending> Rank::use_pause() {
  std::optional<Halt> halt = workers_.least_halt([](Worker& worker) { return worker.halt(); });
  if (halt) {
    const Error error = commit_spooled_output(job_.cluster, workers_, control_.output().writer(), halt->bound());
    if (error) return Ending{Outcome::failed, error};
    if (halt->cause == Halt::Cause::spooled_output) halt.reset();
  }
  if (halt && halt->cause != Halt::Cause::memory_in_use) return ending_for(*halt, state_);
  if (!halt && control_.gvt().gvt().time >= job_.settings.end_time) return natural_end(job_, workers_);
  if (pauses_.granted(kEndNow)) return interruption(job_);

  if (pauses_.granted(kSave | kSaveAndEnd)) {
    if (std::optional<Ending> ending = save()) return ending;
  }
  mover_.move(workers_);
  const bool ran_out = halt || pauses_.granted(kReclaim);
  if (ran_out) memory_.note_ran_out(paused_ns_ - resumed_ns_);
  if (ran_out || pauses_.granted(kTrim)) {
    if (std::optional<Ending> ending = free_memory()) return ending;
  }

  const bool stays_low = mode_ == ExecutionMode::low_memory && !pauses_.granted(kSpeculateAgain);
  mode_ = fastest_mode();
  if (mode_ == ExecutionMode::optimistic && (ran_out || stays_low)) mode_ = ExecutionMode::low_memory;
  return mode_ == ExecutionMode::sequential ? coast_forward() : std::nullopt;
}

std::optional<Ending> Rank::coast_forward() {
  const std::optional<Halt> failed = workers_.coast_forward();
  return failed ? std::optional{ending_for(*failed, state_)} : std::nullopt;
}

std::optional<Ending> Rank::save() {
  if (std::optional<Ending> ending = coast_forward()) return ending;
  if (const Error error = snapshots_.save()) return Ending{Outcome::failed, error};
  saved_ns_ = state_.clock.now_ns();
  if (!pauses_.granted(kSaveAndEnd)) return std::nullopt;
  return Ending{
      Outcome::interrupted,
      {kStatusSnapshot, fmt::format("saved in {}; continue with --resume", job_.settings.snapshot_dir.string())}};
}

std::optional<Ending> Rank::free_memory() {
  const auto trim = [&] {
    for (ChunkPool& pool : state_.pools) pool.trim();
    state_.space.trim();
  };
  // Coasting forward may allocate, so all that can go without it goes first.
  workers_.each([](Worker& worker) { worker.drop_checkpoints(); });
  trim();
  if (std::optional<Ending> ending = coast_forward()) return ending;
  trim();
  memory_.note_trimmed(state_.budget.used(), paused_ns_ - resumed_ns_, state_.clock.now_ns() - paused_ns_);

  Error mine;
  if (state_.budget.used() > state_.budget.limit()) {
    mine = {kStatusNoResource, fmt::format("the LPs and pending events of rank {} do not fit", job_.cluster.rank())};
  }
  const Error error = first_error(job_.cluster, mine);
  return error ? std::optional{out_of_memory(error.message, state_)} : std::nullopt;
}

ExecutionMode Rank::fastest_mode() const {
  const Settings& settings = job_.settings;
  if (settings.sync == Sync::sequential) return ExecutionMode::sequential;
  // A mode that was asked for by name is never replaced, not even by a faster one.
  const bool wants_checkpoints = settings.checkpoint != CheckpointMode::automatic || settings.checkpoint_interval != 0;
  const bool alone = job_.cluster.size() == 1 && state_.partition().active_workers() == 1;
  return alone && !wants_checkpoints ? ExecutionMode::sequential : ExecutionMode::optimistic;
}

Result Rank::conclude(Ending ending) {
  const CommittedTotals& resumed = snapshots_.resumed();
  Time now = resumed.last_time;
  for (const std::unique_ptr<Worker>& worker : workers_.all()) now = std::max(now, worker->records().totals.last_time);
  now = combine(job_.cluster, now, [](Time& last, Time more) { last = std::max(last, more); });
  if (ending.outcome == Outcome::end_time) now = job_.settings.end_time;

  OrderedWriter& writer = control_.output().writer();
  std::optional<Ending> other = ending.is_regular() ? coast_forward() : std::nullopt;
  if (monitor_ != nullptr) monitor_->end_events();
  if (ending.is_regular() && !other) {
    other = run_phase(state_, workers_, writer, [&](LpWalker& walker) { return walker.finish(now); });
  }
  if (other && other->error) ending = *other;
  if (monitor_ != nullptr) {
    monitor_->explain(ending);
    if (monitor_->lps_are_referenced()) state_.space.keep_after_destruction();
  }
  if (job_.cluster.rank() == 0) writer.flush();
  const Error unwritten =
      first_error(job_.cluster, {writer.failure().empty() ? kStatusDone : kStatusNoResource, writer.failure()});
  if (unwritten && !ending.error) ending = {Outcome::failed, unwritten};

  EngineCounts counts = count_rank(state_, workers_, control_.card());
  counts.migrations = mover_.groups_moved();
  Result result = combine_results(job_.cluster, workers_.totals(), counts,
                                  static_cast<double>(paused_ns_ - start_ns_) * 1e-9, resumed);
  result.outcome = ending.outcome;
  result.status = ending.error.status;
  result.message = ending.error.message;
  result.end_time = now;
  result.saved = snapshots_.has_saved();
  result.profile = gather_profile(job_.cluster, workers_.all(), start_ns_);
  result.profile.progress = control_.output().series().between(
      resumed.last_time,
      {now, result.wall_seconds, result.committed - result.committed_before, result.counts.processed});
  return result;
}

}  // namespace tw::engine
