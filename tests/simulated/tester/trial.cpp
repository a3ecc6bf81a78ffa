#include "tests/simulated/tester/trial.hpp"

#include <csignal>
#include <fstream>

#include "engine/job/exit_status.hpp"
#include "engine/run/threads.hpp"
#include "engine/snapshot/manifest.hpp"
#include "tests/simulated/tester/choices.hpp"
#include "tests/simulated/tester/subject.hpp"

namespace tw::simulated {
namespace {

void note_result(Coverage& coverage, const engine::Result& result) {
  auto& counts = coverage.counts;
  counts[Coverage::committed] += result.committed - result.committed_before;
  counts[Coverage::rollbacks] += result.counts.rollbacks;
  counts[Coverage::abandoned] += result.counts.abandoned;
  counts[Coverage::resumed] += result.counts.resumed;
  counts[Coverage::ticks] += result.counts.ticks;
  counts[Coverage::ipis] += result.counts.ipis_sent;
  counts[Coverage::peek_hits] += result.counts.peek_hits;
  counts[Coverage::contained] += result.counts.faults_contained;
  counts[Coverage::migrations] += result.counts.migrations;
  counts[Coverage::steals] += result.counts.steals;
  for (const engine::Move& move : result.profile.moves) {
    counts[Coverage::rank_migrations] += move.kind == engine::MoveKind::migration ? 1 : 0;
    counts[Coverage::pilots] += move.kind == engine::MoveKind::restart ? 1 : 0;
  }
  counts[Coverage::recoveries] += result.profile.windows.recoveries;
  counts[Coverage::restarts] += result.committed_before != 0 ? 1 : 0;
  counts[Coverage::out_of_memory] += result.status == engine::kStatusNoResource ? 1 : 0;
  counts[Coverage::failed] += result.status == engine::kStatusModelFault ? 1 : 0;
  counts[Coverage::stopped] += result.outcome == engine::Outcome::stopped ? 1 : 0;
}

/// Has the run follow `leg`'s forced windows. The engine's own policy takes over at the next placement after the last.
class WindowForcer {
 public:
  WindowForcer(const Leg& leg, Subject& subject, Dice& dice)
      : leg_(leg), subject_(subject), dice_(dice), left_(leg.forced_windows) {}

  void attach(engine::Rank& rank) {
    engine::WindowPolicy::Script script{{}, {}, [this] { subject_.oracle().restart(); }};
    if (left_ > 0) {
      script.wants_pause = [this] { return left_ > 0 && dice_.chance(leg_.window_pause_chance); };
      script.plan = [this] { return left_-- > 0 ? choose_window(dice_, subject_.plan()) : engine::WindowPlan{}; };
    }
    rank.carryover().windows.follow(std::move(script));
  }

 private:
  const Leg& leg_;
  Subject& subject_;
  Dice& dice_;
  int left_;
};

engine::Result run_leg(const Trial& trial, Subject& subject, const Leg& leg) {
  Oracle& oracle = subject.oracle();
  Dice dice{leg.machine.seed, 1};
  const auto ranks = static_cast<std::size_t>(leg.machine.ranks);
  std::vector<std::atomic<int>> signals(ranks);
  std::vector<std::uint64_t> results_seen(ranks);
  bool low_memory = false;
  bool guessed = false;
  WindowForcer windows{leg, subject, dice};
  std::uint64_t starts = 0;

  int placements_left = leg.forced_placements;
  const auto choose_change = [&]() -> std::optional<engine::PlacementChange> {
    if (!dice.chance(leg.placement_chance)) return std::nullopt;
    --placements_left;
    const bool restarts = leg.settings.resume_dir.empty() && dice.chance(0.5);
    return {{choose_placement(dice, subject.plan(), leg),
             restarts ? engine::MoveKind::restart : engine::MoveKind::migration}};
  };

  Probes probes;
  probes.before_run = [&](int index, engine::Rank& rank) {
    results_seen[index] = 0;
    // A later run may resume the pilot's snapshot, and so need not run its events again.
    if (rank.carryover().arrival == engine::MoveKind::restart)
      subject.has_snapshot() ? oracle.restart() : oracle.start_again();
    if (index == 0) windows.attach(rank);
    starts += index == 0 ? 1 : 0;
    if (index == 0) rank.carryover().placer.force_changes(placements_left > 0 ? std::function{choose_change} : nullptr);
    if (!leg.forces_migrations || (index != 0 && dice.chance(0.3))) return;
    rank.force_migrations([&](std::uint32_t groups) { return choose_assignment(dice, groups, rank.state().workers); });
  };
  probes.after_step = [&](int index, const engine::Rank& rank) {
    // Another rank may end a pause after rank 0 has begun to recover, and the oracle has gone back.
    engine::GvtResult result;
    if (rank.state().gvt_result.read(results_seen[index], result) && (index == 0 || result.pause == 0))
      oracle.see_gvt(result.gvt);
    if (index == 0 && dice.chance(leg.sink_stall_chance)) subject.stalled = !subject.stalled;
    if (oracle.passed() >= leg.signal_after_events) signals[leg.signalled_rank] = leg.signal;
    guessed = guessed || rank.mode() == engine::ExecutionMode::safe_window;
    low_memory = low_memory || rank.mode() == engine::ExecutionMode::low_memory;
  };
  probes.before_receiving = [&](int /*rank*/, std::span<const std::byte> packet) { oracle.see_packet(packet); };
  const auto job_for = [&](comm::Cluster& cluster) {
    return subject.job(leg.settings, cluster, signals[cluster.rank()]);
  };
  const MachineReport report = run_machine(leg.machine, job_for, probes);
  subject.stalled = false;

  const engine::Result& result = report.ranks.front().result;
  auto& counts = trial.coverage.counts;
  for (const RankReport& rank : report.ranks) {
    if (rank.unreleased_bytes != 0) fail_run(fmt::format("a rank's budget ends at {} bytes", rank.unreleased_bytes));
    if (rank.result.status != result.status || rank.result.digest != result.digest ||
        rank.result.outcome != result.outcome || rank.result.message != result.message) {
      fail_run("the ranks disagree on the result");
    }
    counts[Coverage::overtaken] += rank.traffic.overtaken;
    counts[Coverage::refusals] += rank.traffic.refusals;
  }
  counts[Coverage::low_memory] += low_memory ? 1 : 0;
  counts[Coverage::guessed] += guessed ? 1 : 0;
  const auto placements = std::ranges::count_if(result.profile.moves, [](const engine::Move& move) {
    return move.kind == engine::MoveKind::migration || move.kind == engine::MoveKind::restart;
  });
  counts[Coverage::recoveries_by_restart] += starts - std::min<std::uint64_t>(starts, 1 + placements);
  counts[Coverage::shuffled] += leg.settings.placement.is_blocks() ? 0 : 1;
  counts[Coverage::folded] += result.profile.awake_ranks < leg.machine.ranks ? 1 : 0;
  counts[Coverage::several_channels] += leg.settings.channels > 1 ? 1 : 0;
  counts[Coverage::turns] += report.turns;
  note_result(trial.coverage, result);
  if (trial.verbose) {
    fmt::print(stderr, "  status {} after {} turns and {} virtual ns, {} events processed. {}\n", result.status,
               report.turns, report.elapsed_ns, result.counts.processed, result.message);
  }
  return result;
}

engine::Manifest read_manifest(const Trial& trial) {
  std::ifstream file{trial.folder / engine::Manifest::kFileName};
  return engine::Manifest::parse(std::string{std::istreambuf_iterator<char>{file}, {}});
}

/// Often that of an event, which must then stay pending.
std::optional<Time> choose_snapshot_time(Dice& dice, const Trial& trial, const Subject& subject) {
  const std::vector<Answer::Event>& events = subject.answer().events;
  if (events.empty() || !dice.chance(0.2)) return std::nullopt;
  const Time time = std::min(events[dice.below(events.size())].key.time + (dice.chance(0.5) ? 0 : dice.uniform()),
                             subject.plan().end_time);
  if (subject.has_snapshot() && time <= read_manifest(trial).totals.last_time) return std::nullopt;
  return time;
}

void check_saved_at(Time time, const Trial& trial, const Subject& subject) {
  const auto earlier =
      std::ranges::count_if(subject.answer().events, [&](const auto& each) { return each.key.time < time; });
  if (const std::uint64_t saved = read_manifest(trial).totals.committed; std::cmp_not_equal(saved, earlier)) {
    fail_run(fmt::format("the snapshot at {} has {} events, not {}", time, saved, earlier));
  }
  ++trial.coverage.counts[Coverage::saved_at_times];
}

}  // namespace

void try_cluster(const Trial& trial) {
  constexpr int kMostLegs = 4;
  Dice dice{trial.seed, 2};
  Dice snapshot_dice{trial.seed, 9};
  Subject subject{choose_plan(dice)};
  if (trial.verbose) fmt::print(stderr, "{}\n", describe(subject.plan(), subject.answer()));

  for (int legs = 1;; ++legs) {
    const bool last = legs == kMostLegs;
    Leg leg = choose_leg(dice, subject.plan(), subject.answer(), last);
    if (last && leg.may_run_out_of_memory) leg.settings.memory_limit_bytes = UINT64_MAX;
    if (!last) leg.settings.snapshot_at = choose_snapshot_time(snapshot_dice, trial, subject);
    if (leg.signal != 0 || leg.settings.snapshot_at) leg.settings.snapshot_dir = trial.folder;
    if (leg.signal == SIGTERM) {
      leg.settings.snapshot_every_seconds = 1e-9 * static_cast<double>(leg.machine.costs.idle_ns) * 300;
    }
    if (subject.has_snapshot()) leg.settings.resume_dir = trial.folder;
    subject.prepare(leg.settings);
    if (trial.verbose) fmt::print(stderr, "{}\n", describe(leg));

    const engine::Result result = run_leg(trial, subject, leg);
    const bool signalled = leg.signal != 0 && result.outcome == engine::Outcome::interrupted &&
                           result.status == (leg.signal == SIGUSR1 ? engine::kStatusSnapshot : 128 + leg.signal);
    const bool starved = !last && leg.may_run_out_of_memory && result.status == engine::kStatusNoResource;
    const bool saved_at_time = leg.settings.snapshot_at && result.saved;
    if (saved_at_time) check_saved_at(*leg.settings.snapshot_at, trial, subject);
    if (signalled || starved) {
      subject.check_cut_short();
      continue;
    }
    subject.check_complete(result);
    if (!saved_at_time) return;
  }
}

void try_threads(const Trial& trial) {
  Dice dice{trial.seed, 3};
  Plan plan = choose_plan(dice);
  for (Plan::Lp& lp : plan.lps) {
    lp.event_ns = dice.one_of({20'000, 100'000, 400'000});
    lp.fuel = std::min<std::uint32_t>(lp.fuel, 2 + 100 / plan.lps.size());
  }
  Subject subject{std::move(plan)};

  engine::Settings settings = choose_leg(dice, subject.plan(), subject.answer(), true).settings;
  settings.threads = dice.between(2, 4);
  settings.channels = 1;
  settings.placement = {};
  settings.host = {};
  settings.oversubscribed = true;
  settings.memory_limit_bytes = UINT64_MAX;
  settings.preempt = dice.one_of({engine::Preempt::ipi, engine::Preempt::tick});
  settings.tick_us = 50;
  settings.ipi_latency_us = 1;
  subject.prepare(settings);

  const std::unique_ptr<comm::Cluster> cluster = comm::join_cluster();
  const std::atomic<int> signal{0};
  const engine::Job job = subject.job(settings, *cluster, signal);
  nic::SteadyClock clock;
  const auto interrupter = preempt::make_interrupter(preempt::InterrupterKind::signal);
  const std::unique_ptr<engine::ThreadPool> thread_pool = engine::start_threads(settings, *interrupter);
  const auto force_migrations = [&](engine::Rank& rank) {
    rank.force_migrations([&](std::uint32_t groups) { return choose_assignment(dice, groups, rank.state().workers); });
  };
  engine::Result result = engine::run_placements(
      job, {clock, *thread_pool, {}, engine::plan_preemption(settings, *interrupter), force_migrations});
  // The engine leaves out of its figures the events that a pause abandons, which here are nearly all.
  if (subject.plan().mishap == Mishap::none && subject.plan().doomed_mishap == 0)
    result.counts.abandoned = subject.oracle().unfinished();
  note_result(trial.coverage, result);
  subject.check_complete(result);
}

}  // namespace tw::simulated
