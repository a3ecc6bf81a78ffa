// Each feature is often off altogether: a run with everything in it hides the faults of the plain paths.
#include "tests/simulated/tester/choices.hpp"

#include <csignal>
#include <numeric>

#include "engine/state/store_sink.hpp"

namespace tw::simulated {
namespace {

void choose_lps(Dice& dice, Plan& plan) {
  const int count = dice.one_of({dice.between(1, 4), dice.between(4, 12), dice.between(8, 40)});
  const int events = dice.one_of({30, 100, 200, 400, 400, 1200});
  const double wide = dice.one_of({0.0, 0.0, 0.3, 1.0});
  const double allocating = dice.one_of({0.0, 0.3, 1.0});
  const std::int64_t most_words = dice.one_of({16, 600, 6'000, 120'000 / count});
  const std::int64_t event_ns = dice.one_of({100, 1'000, 10'000, 40'000, 300'000});
  const bool uneven = dice.chance(0.5);
  for (int i = 0; i < count; ++i) {
    Plan::Lp& lp = plan.lps.emplace_back();
    lp.wide = dice.chance(wide);
    if (dice.chance(allocating)) lp.allocates_from = dice.chance(0.5) ? 0 : dice.between(1, 1 + events / count);
    lp.heap_words = static_cast<std::uint32_t>(dice.chance(0.5) ? most_words : dice.up_to(most_words));
    lp.fuel = static_cast<std::uint32_t>(1 + events / count + dice.between(0, events / count));
    lp.event_ns = uneven ? event_ns / 8 * dice.up_to(64) : event_ns;
  }
}

/// Enough cancelled timers in the far future that a queue is purged while events are speculative.
void clutter(Plan& plan) {
  plan.lps.resize(std::min<std::size_t>(plan.lps.size(), 3));
  for (Plan::Lp& lp : plan.lps) lp = {.wide = lp.wide, .fuel = 4'500, .event_ns = 100};
  plan.first_sends = 6;
  plan.timer = 1;
  plan.far_timer = 0.9;
  plan.burst = plan.parcel = plan.long_text = 0;
  plan.end_time = 1e6;
}

void choose_mishaps(Dice& dice, Plan& plan) {
  using enum Mishap;
  if (dice.chance(0.3)) {
    plan.mishap = dice.one_of({stop, stop, stop, exception, requirement, bad_send, null_store, not_finite});
    plan.mishap_lp = static_cast<LpId>(dice.below(plan.lps.size()));
    plan.mishap_event = static_cast<std::uint32_t>(1 + dice.below(plan.lps[plan.mishap_lp].fuel / 2 + 1));
    if (plan.mishap != stop && dice.chance(0.15)) plan.mishap_event = dice.one_of({0U, Plan::kFinish});
  }
  for (const Mishap each : {stop, exception, requirement, bad_send, null_store, not_finite, endless_loop, gluttony}) {
    if (dice.chance(0.3)) plan.doomed_mishaps.push_back(each);
  }
  if (!plan.doomed_mishaps.empty()) plan.doomed_mishap = dice.one_of({0.0, 0.01, 0.05, 0.4});
}

Machine choose_machine(Dice& dice, const Plan& plan) {
  Machine machine;
  machine.seed = dice.bits();
  machine.most_turns = 30'000'000;
  // Above 8 ranks, the reduction has a tree.
  machine.ranks = dice.chance(0.04) ? dice.between(9, 20) : dice.one_of({1, 1, 2, 2, 2, 3, 4, dice.between(5, 8)});

  // Threads that poll far more often than events end would only make the run dear.
  std::int64_t event_ns = 0;
  for (const Plan::Lp& lp : plan.lps) event_ns += lp.event_ns / static_cast<std::int64_t>(plan.lps.size());
  const std::int64_t unit_ns = 200 + event_ns / 4;
  machine.one_host = machine.seed % 2 == 0;
  Costs& costs = machine.costs;
  costs.step_ns = dice.up_to(300);
  costs.pass_ns = dice.up_to(300);
  costs.latency_ns = unit_ns / 2 * dice.up_to(30);
  costs.idle_ns = unit_ns + costs.latency_ns / 2;
  costs.idle_share_of_lull = 0.1;
  costs.packet_ns = dice.up_to(200);
  costs.batch_bytes = dice.one_of<std::size_t>({200, 512, 8192});
  costs.credit_frames = dice.one_of({1, 3, 0});
  costs.interrupt_latency_ns = dice.up_to(5'000);
  costs.tick_period_ns = 5'000 + event_ns / dice.between(1, 8);

  Faults& faults = machine.faults;
  faults.packet_delay_chance = dice.one_of({0.0, 0.05, 0.5});
  faults.longest_packet_delay_ns = costs.latency_ns * dice.one_of({10, 300});
  faults.credit_refusal_chance = dice.one_of({0.0, 0.0, 0.2, 0.8});
  faults.busy_link_chance = dice.one_of({0.0, 0.0, 0.3});
  faults.thread_stall_chance = dice.one_of({0.0, 0.003, 0.03, 0.2});
  faults.rank_stall_chance = dice.one_of({0.0, 0.0, 0.001});
  faults.longest_stall_ns = unit_ns * dice.one_of({10, 100, 1'000});
  faults.longest_interrupt_delay_ns = unit_ns * dice.one_of({0, 0, 100});
  faults.spurious_interrupt_chance = dice.one_of({0.0, 0.0, 0.02, 0.3});
  return machine;
}

/// Enough for the sequential run's state at any instant, however the LPs are spread.
std::uint64_t ample_bytes(const Plan& plan, const Answer& answer, int threads) {
  constexpr std::uint64_t kPerThreadBytes = std::uint64_t{512} << 10;
  std::uint64_t bytes = kPerThreadBytes * static_cast<std::uint64_t>(threads + 1) + answer.peak_pending_bytes;
  for (const Plan::Lp& lp : plan.lps) {
    bytes += 8192 + 4 * sizeof(std::uint64_t) *
                        ((lp.allocates_from != UINT32_MAX ? lp.heap_words : 0) +
                         (plan.parcel > 0 ? plan.most_parcel_words : 0));
  }
  return bytes;
}

void crowd_one_host(Dice& dice, Leg& leg) {
  engine::HostShare& host = leg.settings.host;
  host.ranks.resize(static_cast<std::size_t>(leg.machine.ranks));
  std::iota(host.ranks.begin(), host.ranks.end(), 0);
  host.ranks_that_fit = static_cast<std::size_t>(dice.between(1, leg.machine.ranks - 1));
  host.ranks_with_cores.assign(host.ranks.begin(),
                               host.ranks.begin() + static_cast<std::ptrdiff_t>(host.ranks_that_fit));
  host.memory_is_pooled = dice.chance(0.7);
}

}  // namespace

Plan choose_plan(Dice& dice) {
  using enum Plan::Delays;
  Plan plan;
  plan.seed = dice.bits();
  choose_lps(dice, plan);
  plan.first_sends = static_cast<std::uint32_t>(dice.one_of({1, 1, 2, 6}));
  plan.delays = dice.one_of({spread, spread, whole_numbers, whole_numbers, mostly_zero, all_zero, many_scales});
  plan.lookahead = dice.one_of({0.0, 0.0, 0.25, 1.0, 3.0});
  plan.short_delay = dice.one_of({0.0, 0.0, 0.005, 0.05});
  plan.steady = dice.chance(0.5);
  plan.most_parcel_words = static_cast<std::uint32_t>(dice.one_of({4, 4, 200, 200, 12'000}));
  plan.to_self = dice.one_of({0.0, 0.3, 0.9});
  plan.burst = dice.one_of({0.0, 0.03, 0.2});
  plan.parcel = dice.one_of({0.0, 0.0, 0.02, 0.2});
  plan.timer = dice.one_of({0.0, 0.2, 0.9});
  plan.text = dice.one_of({0.0, 0.05, 0.7});
  plan.long_text = dice.chance(0.03) ? 1 : plan.text / 30;
  plan.statistic = dice.one_of({0.0, 0.5});
  plan.poll = dice.one_of({0.0, 1.0});
  plan.guard = dice.one_of({0.0, 0.0, 0.3});
  if (dice.chance(0.4)) plan.end_time = dice.chance(0.5) ? dice.between(0, 20) : 30 * dice.uniform();
  if (dice.chance(0.3)) plan.warmup = dice.between(1, 5);
  if (dice.chance(0.01)) clutter(plan);
  choose_mishaps(dice, plan);
  if (dice.chance(0.15)) plan.hinted_groups = static_cast<std::uint32_t>(dice.between(1, 7));
  return plan;
}

Leg choose_leg(Dice& dice, const Plan& plan, const Answer& answer, bool last) {
  using engine::CheckpointMode;
  using engine::Preempt;
  Leg leg;
  leg.machine = choose_machine(dice, plan);
  engine::Settings& settings = leg.settings;
  settings.threads = leg.machine.ranks > 4 ? dice.one_of({1, 1, 2}) : dice.between(1, 4);
  if (leg.machine.ranks == 1 && dice.chance(0.8))
    settings.threads = dice.one_of({dice.between(2, 6), dice.between(2, 12)});
  if (leg.machine.ranks > 1 && dice.chance(0.4)) settings.channels = dice.between(1, settings.threads);
  settings.progress = dice.one_of({engine::Progress::dedicated, engine::Progress::shared});
  settings.oversubscribed = dice.chance(0.3);
  settings.preempt = dice.one_of({Preempt::automatic, Preempt::off, Preempt::poll, Preempt::tick, Preempt::ipi});
  settings.checkpoint =
      dice.one_of({CheckpointMode::automatic, CheckpointMode::automatic, CheckpointMode::full, CheckpointMode::full,
                   CheckpointMode::diff, CheckpointMode::pages, CheckpointMode::hooks});
  if (settings.checkpoint == CheckpointMode::hooks && !engine::store_hooks_linked)
    settings.checkpoint = CheckpointMode::diff;
  settings.checkpoint_interval = static_cast<std::uint32_t>(dice.one_of({0, 0, 0, 1, 3, 20}));
  if (dice.chance(0.4)) {
    settings.preempt = Preempt::automatic;
    settings.checkpoint = CheckpointMode::automatic;
    settings.checkpoint_interval = 0;
    leg.forced_windows = dice.one_of({0, 2, 6, 30});
    leg.window_pause_chance = dice.one_of({0.003, 0.05, 1.0});
  }
  settings.load_sharing = dice.chance(0.7);
  leg.forces_migrations = dice.chance(0.2);

  if (dice.chance(0.3)) {
    const double share = dice.one_of({1.0, 0.15 + 0.25 * dice.uniform(), 0.3 + 0.3 * dice.uniform()});
    settings.memory_limit_bytes =
        static_cast<std::uint64_t>(share * static_cast<double>(ample_bytes(plan, answer, settings.threads)));
    leg.may_run_out_of_memory = share < 1;
  }
  if (dice.chance(0.25)) settings.placement = choose_placement(dice, plan, leg);
  if (leg.machine.ranks > 1 && dice.chance(0.15)) crowd_one_host(dice, leg);
  if (leg.machine.ranks > 1 && dice.chance(0.3)) {
    leg.forced_placements = dice.between(1, 4);
    leg.placement_chance = dice.one_of({0.03, 0.3, 1.0});
  }
  if (dice.chance(0.1)) leg.sink_stall_chance = dice.one_of({0.01, 0.3});
  if (!last && dice.chance(0.2)) {
    leg.signal = dice.one_of({SIGUSR1, SIGUSR1, SIGTERM});
    leg.signalled_rank = dice.between(0, leg.machine.ranks - 1);
    leg.signal_after_events = dice.below(answer.events.size() + 1);
  }
  return leg;
}

engine::Assignment choose_assignment(Dice& dice, std::uint32_t groups, int workers) {
  engine::Assignment assignment{.worker_of_group = std::vector<std::uint16_t>(groups),
                                .active_workers = dice.chance(0.6) ? workers : dice.between(1, workers)};
  for (std::uint16_t& worker : assignment.worker_of_group) {
    worker = static_cast<std::uint16_t>(dice.between(0, assignment.active_workers - 1));
  }
  if (dice.chance(0.5)) std::ranges::sort(assignment.worker_of_group);
  return assignment;
}

engine::WindowPlan choose_window(Dice& dice, const Plan& plan) {
  return {.window = dice.one_of({0.0, 0.9 * plan.lookahead, 0.9 * plan.lookahead, 1e-3, 0.3, 5.0}),
          .until = dice.chance(0.1) ? 20 * dice.uniform() : engine::kNever,
          .copies = dice.chance(0.4)};
}

engine::Placement choose_placement(Dice& dice, const Plan& plan, const Leg& leg) {
  const int threads = leg.settings.threads;
  const int first_rank = dice.chance(0.15) ? dice.between(0, leg.machine.ranks - 1) : 0;
  const int last_rank =
      dice.one_of({first_rank, leg.machine.ranks - 1, dice.between(first_rank, leg.machine.ranks - 1)});
  engine::Placement placement{.unit_bits = plan.hinted_groups != 0 ? 0 : dice.one_of({0, 0, 1, 2}),
                              .worker_of_unit = {}};
  placement.worker_of_unit.resize(((plan.lps.size() - 1) >> placement.unit_bits) + 1);
  for (std::uint32_t& worker : placement.worker_of_unit) {
    worker = static_cast<std::uint32_t>(dice.between(first_rank * threads, (last_rank + 1) * threads - 1));
  }
  return placement;
}

std::string describe(const Plan& plan, const Answer& answer) {
  return fmt::format(
      "{} LPs, {} events, delays {} above {}, timers {}, parcels {} of {} words, end time {}, mishap {} in event {} of "
      "LP {}, "
      "doomed mishaps {}",
      plan.lps.size(), answer.events.size(), static_cast<int>(plan.delays), plan.lookahead, plan.timer, plan.parcel,
      plan.most_parcel_words, plan.end_time, static_cast<int>(plan.mishap), plan.mishap_event, plan.mishap_lp,
      plan.doomed_mishap);
}

std::string describe(const Leg& leg) {
  const engine::Settings& settings = leg.settings;
  return fmt::format(
      "{} ranks of {} threads and {} channels, progress {}, preempt {}, checkpoint {} every {}, memory limit {}, "
      "forced migrations {}, "
      "shuffled {}, forced placements {}, forced windows {}, ranks with cores {}, snapshot every {} s, signal {}",
      leg.machine.ranks, settings.threads, settings.channels, static_cast<int>(settings.progress),
      static_cast<int>(settings.preempt), static_cast<int>(settings.checkpoint), settings.checkpoint_interval,
      static_cast<std::int64_t>(settings.memory_limit_bytes), leg.forces_migrations, !settings.placement.is_blocks(),
      leg.forced_placements, leg.forced_windows, settings.host.ranks_with_cores.size(), settings.snapshot_every_seconds,
      leg.signal);
}

}  // namespace tw::simulated
