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

namespace {

/// The results list no more of one rank's moves of groups.
constexpr std::size_t kMostMovesListed = 256;

}  // namespace

Rank::Rank(const Job& job, Carryover& carryover, nic::Clock& clock, ThreadPool& threads, Transports transports,
           const PreemptionPlan& preemption)
    : job_(job),
      carryover_(carryover),
      state_(job, clock, carryover.placer.placement()),
      mover_(state_, threads),
      memory_(state_.budget.limit()),
      pauses_(state_, carryover.pilot_events, carryover.replay_through),
      output_(state_, carryover.writer, carryover.series),
      control_(state_, pauses_, memory_, output_, transports, preemption.escalation),
      workers_(state_, threads, control_.card(), preemption.tick_period_ns),
      sleepers_(state_, pauses_, control_, threads),
      windows_(state_, carryover, workers_, control_.gvt()) {}

std::optional<Result> Rank::run() {
  if (!carryover_.arrival) enter_stage(Stage::constructing);
  std::optional<Ending> ending = begin();
  if (!carryover_.arrival && carryover_.monitor != nullptr) carryover_.monitor->begin_events();
  enter_stage(Stage::simulating);
  if (!ending) start_clock();
  while (!ending && !change_ && !starts_again_) {
    run_until_pause();
    ending = use_pause();
  }
  if (starts_again_) {
    // Handlers that broke the rules may have left shared data pointing into the LPs. The run ends with a warning.
    if (carryover_.monitor != nullptr && !carryover_.monitor->constructors_may_repeat())
      state_.space.keep_after_destruction();
    carryover_.migrated = {};
    retire(MoveKind::restart);
    return std::nullopt;
  }
  if (!ending) ending = hand_over();
  if (ending && ending->out_of_memory) {
    propose(carryover_.placer.last_resort());
    if (change_) ending = hand_over();
  }
  if (!ending) return std::nullopt;
  enter_stage(Stage::finishing);
  return conclude(*ending);
}

std::optional<Ending> Rank::begin() {
  const bool first = !carryover_.arrival;
  if (const Error error = first ? carryover_.snapshots.prepare() : Error{}) return Ending{Outcome::failed, error};
  workers_.all().front()->records().totals.merge(carryover_.migrated);
  state_.pause_time = carryover_.snapshots.due_at().value_or(job_.settings.end_time);

  const bool migrating = carryover_.arrival == MoveKind::migration;
  const bool resuming = first && !job_.settings.resume_dir.empty();
  const bool has_windows = job_.settings.allows_safe_windows() && job_.cluster.size() * job_.settings.threads > 1;
  const bool may_repeat = carryover_.placer.may_change() || (has_windows && !resuming);
  SharedDataMonitor* const monitor = first && may_repeat ? carryover_.monitor : nullptr;
  if (monitor != nullptr) monitor->watch_constructors();
  const std::int64_t start_ns = state_.clock.now_ns();
  const std::uint64_t seed = carryover_.snapshots.constructor_seed();
  const auto construct = [&](LpWalker& walker) { return walker.construct(seed, resuming || migrating); };
  std::optional<Ending> ending = run_phase(state_, workers_, carryover_.writer, construct);
  const std::int64_t construct_ns = state_.clock.now_ns() - start_ns;
  if (monitor != nullptr) monitor->judge_constructors();
  if (first) carryover_.may_start_again = !resuming && (monitor == nullptr || monitor->constructors_were_pure());
  if (SharedStreams* streams = SharedStreams::current()) {
    first ? streams->adopt_constructors_changes(job_.cluster) : streams->restore();
  }
  if (ending) return ending;

  if (const Error error = resuming ? carryover_.snapshots.load(state_.lps, workers_) : Error{})
    return Ending{Outcome::failed, error};
  if (const std::optional<Halt> halt =
          migrating ? receive_lps(workers_, std::exchange(carryover_.images, {})) : std::nullopt) {
    return ending_for(*halt, state_);
  }
  carryover_.placer.begin(workers_, construct_ns);
  windows_.begin(construct_ns);
  return choose_mode();
}

void Rank::start_clock() {
  // This collective also starts the ranks' clocks together.
  const auto processed =
      static_cast<std::uint64_t>(job_.cluster.sum(static_cast<std::int64_t>(carryover_.counts.processed)));
  const std::int64_t now_ns = state_.clock.now_ns();
  if (carryover_.start_ns == 0) {
    if (!carryover_.arrival && carryover_.placer.starts_folded()) {
      note_move(MoveKind::start, MoveReason::ranks_outnumber_cores, state_.partition().awake_ranks().size());
    }
    carryover_.start_ns = carryover_.saved_ns = now_ns;
  } else {
    for (WorkerTime& time :
         std::span{carryover_.profile.workers}.first(static_cast<std::size_t>(state_.partition().active_workers()))) {
      time.held_back(HoldReason::pause) += now_ns - carryover_.paused_ns;
    }
  }
  output_.start(carryover_.start_ns, processed);
}

void Rank::run_until_pause() {
  has_run_ = true;
  if (sleepers_.this_rank_sleeps()) {
    sleepers_.sleep_until_pause();
  } else {
    for (run_workers(); !pauses_.paused(); run_workers()) move_groups();
  }
  carryover_.paused_ns = state_.clock.now_ns();
  pause_ = sleepers_.meet({control_.gvt().gvt(), pauses_.granted(), control_.gvt().committed()});
  if (!pause_.granted(kRecover)) carryover_.writer.release(kLastKey);
}

void Rank::run_workers() {
  const WindowPlan& windows = windows_.current();
  control_.resume(mode_, windows.window > 0 ? std::optional{SafeTime{windows.window, windows.until}} : std::nullopt);
  const auto active_workers = static_cast<std::uint64_t>(state_.partition().active_workers());
  const ExecutionPlan plan{mode_, memory_.speculation_bytes() / active_workers, carryover_.start_ns, windows.window,
                           state_.is_pooled()};
  workers_.each([&](Worker& worker) { worker.prepare_to_run(plan); });
  resumed_ns_ = state_.clock.now_ns();
  if (!std::exchange(pause_was_routine_, false)) mover_.restart(workers_.committed());
  workers_.run([&] {
    request_pauses();
    return !pauses_.paused() && !pauses_.only_this_rank_has_paused();
  });
}

void Rank::request_pauses() {
  const std::int64_t now_ns = state_.clock.now_ns();
  pauses_.watch_urgent_requests(now_ns);
  if (mode_ != ExecutionMode::sequential && windows_.wants_pause(now_ns)) pauses_.request(kPlanWindows);
  if (!carryover_.placer.is_planning()) mover_.consider(now_ns, control_.gvt().committed_here());
  if (mode_ != ExecutionMode::low_memory) {
    if (carryover_.placer.wants_pause(now_ns, control_.gvt().committed())) pauses_.request(kPlace);
  } else if (now_ns - resumed_ns_ >= memory_.low_memory_stay_ns()) {
    pauses_.request(kSpeculateAgain);
  }
  if (mover_.wants_pause()) {
    // Where no other rank is awake, the move may change the mode, which all ranks must agree on.
    state_.others_are_awake() && mode_ == ExecutionMode::optimistic ? pauses_.request_for_this_rank()
                                                                    : pauses_.request(kShareLoad);
  }
  if (speculates(mode_) && memory_.wants_trim(now_ns, state_.budget.used())) pauses_.request(kTrim);
  if (carryover_.monitor != nullptr && carryover_.monitor->step(now_ns, control_.gvt().committed_here()))
    pauses_.request(kEndNow | kOverdue | kWindowOverdue);
  const double every_seconds = job_.settings.snapshot_every_seconds;
  if (every_seconds > 0 && !carryover_.snapshots.is_final() &&
      static_cast<double>(now_ns - carryover_.saved_ns) >= every_seconds * 1e9)
    pauses_.request(kSave);
}

bool Rank::move_groups() {
  const std::optional<MoveReason> reason = mover_.move(workers_);
  if (!reason) return false;
  note_move(MoveKind::groups, *reason, static_cast<std::size_t>(state_.active_threads()));
  return groups_moved_ = true;
}

void Rank::note_move(MoveKind kind, MoveReason reason, std::size_t active) {
  std::vector<Move>& moves = carryover_.profile.moves;
  if (kind == MoveKind::groups ? moves.size() >= kMostMovesListed : job_.cluster.rank() != 0) return;
  const double seconds =
      carryover_.start_ns == 0 ? 0 : static_cast<double>(state_.clock.now_ns() - carryover_.start_ns) * 1e-9;
  moves.push_back({seconds, control_.gvt().gvt().time, kind, reason, job_.cluster.rank(), static_cast<int>(active)});
}

std::optional<Ending> Rank::use_pause() {
  if (pause_.granted(kRecover)) return recover();
  std::optional<Halt> halt = workers_.least_halt([](Worker& worker) { return worker.halt(); });
  if (halt) {
    const Error error = commit_spooled_output(job_.cluster, workers_, carryover_.writer, halt->bound());
    if (error) return Ending{Outcome::failed, error};
    if (halt->cause == Halt::Cause::spooled_output) halt.reset();
  }
  if (halt && halt->cause != Halt::Cause::memory_in_use) return ending_for(*halt, state_);
  if (const std::optional<Time> due = carryover_.snapshots.due_at(); due && !halt && pause_.gvt.time >= *due) {
    if (std::optional<Ending> ending = save(due)) return ending;
    state_.pause_time = job_.settings.end_time;
  }
  if (!halt && pause_.gvt.time >= job_.settings.end_time) return natural_end(job_, workers_);
  if (pause_.granted(kEndNow)) {
    if (pause_.gvt < carryover_.replay_through && job_.cluster.rank() == 0) {
      job_.sink.warn(
          fmt::format("the run ends during a replay: its results reach time {}, but text and rows up to "
                      "time {} may have been written",
                      pause_.gvt.time, carryover_.replay_through.time));
    }
    return interruption(job_);
  }

  if (pause_.granted(kSave | kSaveAndEnd)) {
    if (std::optional<Ending> ending = save()) return ending;
  }
  const bool moved = move_groups();
  const bool ran_out = halt || pause_.granted(kReclaim);
  if (ran_out) memory_.note_ran_out(carryover_.paused_ns - resumed_ns_);
  if (ran_out || pause_.granted(kTrim)) {
    if (std::optional<Ending> ending = free_memory()) return ending;
  } else if (pause_.granted(kPlace)) {
    propose(carryover_.placer.use_pause(state_, workers_, mover_,
                                        {pause_.gvt.time, pause_.committed < carryover_.pilot_events}));
  }

  const bool stays_low = mode_ == ExecutionMode::low_memory && !pause_.granted(kSpeculateAgain);
  const ExecutionMode before = mode_;
  const Shortage shortage = ran_out ? Shortage::fresh : stays_low ? Shortage::recent : Shortage::none;
  std::optional<Ending> ending = change_ ? std::nullopt : choose_mode(shortage);
  pause_was_routine_ = pause_.reasons == kPlanWindows && !moved && mode_ == before;
  return ending;
}

std::optional<Ending> Rank::recover() {
  starts_again_ = !windows_.recover(pause_);
  if (starts_again_) return std::nullopt;
  carryover_.placer.sample_afresh(workers_);
  return choose_mode();
}

std::optional<Ending> Rank::choose_mode(Shortage shortage) {
  // No checkpoint has been taken before the first stretch of events.
  const bool was_logged = std::exchange(mode_, fastest_mode()) == ExecutionMode::optimistic && has_run_;
  if (mode_ == ExecutionMode::sequential) {
    windows_.suspend();
    return was_logged ? coast_forward() : std::nullopt;
  }
  if (shortage != Shortage::none) mode_ = ExecutionMode::low_memory;
  // The event that found no room must first run as a certain one. After that, a window needs no memory either.
  if (shortage == Shortage::fresh) {
    windows_.close();
    return std::nullopt;
  }
  std::optional<Ending> ending;
  windows_.plan(pause_, {has_run_, std::exchange(groups_moved_, false)},
                [&] { return !was_logged || !(ending = coast_forward()); });
  if (windows_.current().window > 0) mode_ = ExecutionMode::safe_window;
  return ending;
}

void Rank::propose(std::optional<PlacementChange> change) {
  change_.reset();
  if (!change) return;
  const bool refuses = carryover_.monitor != nullptr && !carryover_.monitor->constructors_may_repeat();
  if (job_.cluster.sum(refuses ? 1 : 0) == 0) {
    change_ = std::move(change);
  } else {
    carryover_.placer.forbid_changes();
  }
}

std::optional<Ending> Rank::hand_over() {
  CommittedTotals totals = workers_.totals();
  carryover_.migrated = {};
  carryover_.images.clear();
  if (change_->kind == MoveKind::migration) {
    if (std::optional<Ending> ending = coast_forward()) return ending;
    if (const std::optional<Halt> halt = send_lps(state_, workers_, change_->placement, carryover_.images))
      return ending_for(*halt, state_);
    // Any other rank may be about to sleep, and its events would then drop out of the rounds' count.
    totals = combine_on_rank_0(job_.cluster, std::move(totals), std::mem_fn(&CommittedTotals::merge));
    if (job_.cluster.rank() == 0) carryover_.migrated = std::move(totals);
  } else {
    const auto events = static_cast<std::uint64_t>(job_.cluster.sum(static_cast<std::int64_t>(totals.committed)));
    if (events > carryover_.pilot_events) {
      carryover_.pilot = std::move(totals);
      carryover_.pilot_events = events;
    }
    carryover_.writer.skip_what_was_written();
  }

  retire(change_->kind);
  note_move(change_->kind, change_->reason,
            change_->placement.ranks_in_use(job_.cluster.size(), job_.settings.threads).size());
  carryover_.placer.adopt(std::move(*change_));
  return std::nullopt;
}

void Rank::retire(MoveKind arrival) {
  add_figures_to_carryover();
  carryover_.counts.between_workers = carryover_.counts.between_ranks = 0;
  carryover_.arrival = arrival;
}

void Rank::add_figures_to_carryover() {
  add(carryover_.counts, count_rank(state_, workers_, control_.card()));
  carryover_.counts.migrations += mover_.groups_moved();
  add_to_profile(carryover_.profile, workers_, carryover_.start_ns);
}

std::optional<Ending> Rank::coast_forward() {
  windows_.note_checkpoints_dropped();
  const std::optional<Halt> failed = workers_.coast_forward();
  return failed ? std::optional{ending_for(*failed, state_)} : std::nullopt;
}

std::optional<Ending> Rank::save(std::optional<Time> at) {
  if (!carryover_.snapshots.is_final()) {
    if (std::optional<Ending> ending = coast_forward()) return ending;
    if (const Error error = carryover_.snapshots.save(workers_, at)) return Ending{Outcome::failed, error};
    carryover_.saved_ns = state_.clock.now_ns();
  }
  if (at || !pause_.granted(kSaveAndEnd)) return std::nullopt;
  return Ending{
      Outcome::interrupted,
      {kStatusSnapshot, fmt::format("saved in {}; continue with --resume", job_.settings.snapshot_dir.string())}};
}

std::optional<Ending> Rank::free_memory() {
  const auto trim = [&] {
    for (ChunkPool& pool : state_.pools) pool.trim();
    for (PayloadPool& pool : state_.payload_pools) pool.trim();
    for (MailPools& pools : state_.mail_pools) pools.trim();
    state_.space.trim();
  };
  // Coasting forward may allocate, so all that can go without it goes first.
  workers_.each([](Worker& worker) { worker.drop_checkpoints(); });
  trim();
  if (std::optional<Ending> ending = coast_forward()) return ending;
  trim();
  memory_.note_trimmed(state_.budget.used(), carryover_.paused_ns - resumed_ns_,
                       state_.clock.now_ns() - carryover_.paused_ns);

  Error mine;
  if (state_.budget.used() > state_.budget.limit()) {
    mine = {kStatusNoResource, fmt::format("the LPs and pending events of rank {} do not fit", job_.cluster.rank())};
  }
  const Error error = first_error(job_.cluster, mine);
  return error ? std::optional{out_of_memory(error.message, state_)} : std::nullopt;
}

ExecutionMode Rank::fastest_mode() {
  const Settings& settings = job_.settings;
  if (settings.sync == Sync::sequential) return ExecutionMode::sequential;
  const bool alone = !state_.others_are_awake() && job_.cluster.sum(state_.partition().active_workers()) == 1;
  return alone && !settings.names_checkpoints() ? ExecutionMode::sequential : ExecutionMode::optimistic;
}

Result Rank::conclude(Ending ending) {
  const CommittedTotals& resumed = carryover_.snapshots.resumed();
  // A run that is cut short while it repeats a pilot has already written all of the pilot's text.
  const bool behind_pilot = !ending.is_regular() && carryover_.pilot_events != 0 &&
                            job_.cluster.sum(static_cast<std::int64_t>(workers_.committed())) <
                                static_cast<std::int64_t>(carryover_.pilot_events);
  Time now = std::max(resumed.last_time, behind_pilot ? carryover_.pilot.last_time : 0);
  for (const std::unique_ptr<Worker>& worker : workers_.all()) now = std::max(now, worker->records().totals.last_time);
  now = combine(job_.cluster, now, [](Time& last, Time more) { last = std::max(last, more); });
  if (ending.outcome == Outcome::end_time) now = job_.settings.end_time;

  OrderedWriter& writer = carryover_.writer;
  writer.skip_nothing();
  SharedDataMonitor* const monitor = carryover_.monitor;
  std::optional<Ending> other = ending.is_regular() ? coast_forward() : std::nullopt;
  if (monitor != nullptr) monitor->end_events();
  if (ending.is_regular() && !other) {
    other = run_phase(state_, workers_, writer, [&](LpWalker& walker) { return walker.finish(now); });
  }
  if (other && other->error) ending = *other;
  if (monitor != nullptr) {
    monitor->explain(ending);
    if (monitor->lps_are_referenced()) state_.space.keep_after_destruction();
  }
  if (job_.cluster.rank() == 0) writer.flush();
  const Error unwritten =
      first_error(job_.cluster, {writer.failure().empty() ? kStatusDone : kStatusNoResource, writer.failure()});
  if (unwritten && !ending.error) ending = {Outcome::failed, unwritten};

  add_figures_to_carryover();
  carryover_.counts.committed_as_placed = workers_.committed() - carryover_.migrated.committed;
  const double wall_seconds =
      carryover_.start_ns == 0 ? 0 : static_cast<double>(carryover_.paused_ns - carryover_.start_ns) * 1e-9;
  Result result = combine_results(job_.cluster, behind_pilot ? carryover_.pilot : workers_.totals(), carryover_.counts,
                                  wall_seconds, resumed);
  result.outcome = ending.outcome;
  result.status = ending.error.status;
  result.message = ending.error.message;
  result.end_time = now;
  result.saved = job_.settings.snapshot_at ? carryover_.snapshots.is_final() : carryover_.snapshots.has_saved();
  result.branch = carryover_.snapshots.branch();
  if (job_.settings.reports_placement) carryover_.profile.placement = workers_.ids();
  result.profile = gather_profile(job_.cluster, carryover_.profile);
  result.profile.windows = carryover_.windows.figures();
  result.profile.awake_ranks = static_cast<int>(state_.partition().awake_ranks().size());
  result.profile.progress = carryover_.series.between(
      resumed.last_time,
      {now, result.wall_seconds, result.committed - result.committed_before, result.counts.processed});
  return result;
}

}  // namespace tw::engine
