#include "engine/run/rank.hpp"

#include <algorithm>

#include "engine/job/exit_status.hpp"

namespace tw::engine {
namespace {

constexpr std::int64_t kShortestFrugalNs = 1'000'000;
constexpr std::int64_t kLongestFrugalNs = 10'000'000'000;
/// A pause that moves LPs walks their events and drops their checkpoints, which must then be taken again.
constexpr std::uint64_t kPauseBytesPerNs = 1;

}  // namespace

PreemptionPlan plan_preemption(const Settings& settings, const preempt::Interrupter& interrupter) {
  constexpr double kLatenciesPerThreshold = 10;
  const double latency_ns =
      settings.ipi_latency_us ? *settings.ipi_latency_us * 1e3 : static_cast<double>(interrupter.latency_ns());
  const auto whole = [](double ns) { return static_cast<std::int64_t>(std::min(ns, 1e18)); };
  PreemptionPlan plan;
  plan.escalation = {settings.preempt == Preempt::automatic || settings.preempt == Preempt::ipi,
                     whole(kLatenciesPerThreshold * latency_ns),
                     whole(settings.ipi_beta * kLatenciesPerThreshold * latency_ns)};
  // Beside IPIs a steady tick seldom pays, so `auto` ticks only when given a period.
  const bool ticks = settings.preempt == Preempt::tick || settings.preempt == Preempt::ipi ||
                     (settings.preempt == Preempt::automatic && settings.tick_us);
  if (ticks)
    plan.tick_period_ns = settings.tick_us ? whole(*settings.tick_us * 1e3) : interrupter.affordable_tick_period_ns();
  return plan;
}

Rank::Rank(const Job& job, nic::Clock& clock, ThreadPool& thread_pool, comm::Transport* transport,
           const PreemptionPlan& preemption)
    : job_(job),
      thread_pool_(thread_pool),
      rank_state_(job, clock),
      exchange_(rank_state_, transport, preemption.escalation),
      workers_(static_cast<std::size_t>(job.settings.threads)),
      snapshots_(job, rank_state_.lps, thread_pool, workers_),
      load_sharing_(job.settings.load_sharing ? job.settings.threads : 1) {
  const Boundaries blocks = even_blocks(rank_state_.lps.groups(), job.settings.threads);
  rank_state_.lps.assign(blocks);
  rank_state_.active_workers = static_cast<int>(blocks.size()) - 1;
  rank_state_.mode = fastest_mode();
  // On its own thread, so that all that a worker allocates is on its NUMA node.
  thread_pool.each([&](int index) {
    workers_[static_cast<std::size_t>(index)] = std::make_unique<Worker>(
        index, rank_state_, exchange_.card(), thread_pool.line(index), preemption.tick_period_ns);
  });
}

Rank::~Rank() {
  thread_pool_.each([&](int index) { workers_[static_cast<std::size_t>(index)].reset(); });
}

Result Rank::run() {
  const std::optional<Ending> ending = begin();
  return conclude(ending ? *ending : simulate());
}

std::optional<Rank::Ending> Rank::begin() {
  if (const Error error = snapshots_.prepare()) return Ending{Outcome::failed, error};
  const bool resuming = !job_.settings.resume_dir.empty();
  std::optional<Ending> ending = hold([&](Worker& worker) { return worker.construct(resuming); });
  if (ending || !resuming) return ending;
  if (const Error error = snapshots_.load()) return Ending{Outcome::failed, error};
  return std::nullopt;
}

Rank::Ending Rank::simulate() {
  while (true) {
    run_until_pause();
    if (std::optional<Ending> ending = use_pause()) return *ending;
  }
}

void Rank::run_until_pause() {
  exchange_.resume();
  each_worker([](Worker& worker) { worker.prepare_to_run(); });
  if (start_ns_ == 0) first_error(job_.cluster, {});  // So that the ranks' clocks start together.
  resumed_ns_ = rank_state_.clock.now_ns();
  if (start_ns_ == 0) start_ns_ = saved_ns_ = resumed_ns_;
  load_sharing_.restart(observe());
  if (forced_migration_) exchange_.request(kShareLoad);

  thread_pool_.run(std::span{workers_}.first(static_cast<std::size_t>(rank_state_.active_workers)), exchange_.card(),
                   [&] {
                     supervise();
                     return !exchange_.paused();
                   });
  paused_ns_ = rank_state_.clock.now_ns();
}

void Rank::supervise() {
  const std::int64_t now_ns = rank_state_.clock.now_ns();
  if (rank_state_.mode == ExecutionMode::low_memory) {
    if (now_ns - resumed_ns_ >= frugal_ns_) exchange_.request(kSpeculateAgain);
  } else if (!planned_ && load_sharing_.due(now_ns, exchange_.committed_here())) {
    planned_ = load_sharing_.consider(observe(), rank_state_.lps.boundaries());
  }
  if (planned_) exchange_.request(kShareLoad);
  const double every_seconds = job_.settings.snapshot_every_seconds;
  if (every_seconds > 0 && static_cast<double>(now_ns - saved_ns_) >= every_seconds * 1e9) exchange_.request(kSave);
}

std::optional<Rank::Ending> Rank::use_pause() {
  const std::optional<Halt> halt = least_halt([](Worker& worker) { return worker.halt(); });
  if (halt && halt->cause != Halt::Cause::memory_in_use) return ending_for(*halt);
  if (!halt && exchange_.gvt().time >= job_.settings.end_time) return natural_end();
  if ((exchange_.granted() & kEndNow) != 0) return interruption();

  if ((exchange_.granted() & (kSave | kSaveAndEnd)) != 0) {
    if (std::optional<Ending> ending = save()) return ending;
  }

  if (forced_migration_) planned_ = forced_migration_(rank_state_.lps.groups());
  if (planned_) migrate(*std::exchange(planned_, std::nullopt));
  const bool starved = halt || (exchange_.granted() & kReclaim) != 0;
  if (starved) {
    if (std::optional<Ending> ending = reclaim_memory()) return ending;
  }
  const bool still_frugal =
      rank_state_.mode == ExecutionMode::low_memory && (exchange_.granted() & kSpeculateAgain) == 0;
  rank_state_.mode = fastest_mode();
  if (rank_state_.mode == ExecutionMode::optimistic && (starved || still_frugal))
    rank_state_.mode = ExecutionMode::low_memory;
  return rank_state_.mode == ExecutionMode::sequential ? settle() : std::nullopt;
}

std::optional<Rank::Ending> Rank::settle() {
  const std::optional<Halt> failed = least_halt([](Worker& worker) { return worker.settle(); });
  return failed ? std::optional{ending_for(*failed)} : std::nullopt;
}

std::optional<Rank::Ending> Rank::save() {
  if (std::optional<Ending> ending = settle()) return ending;
  if (const Error error = snapshots_.save()) return Ending{Outcome::failed, error};
  saved_ns_ = rank_state_.clock.now_ns();
  if ((exchange_.granted() & kSaveAndEnd) == 0) return std::nullopt;
  return Ending{
      Outcome::interrupted,
      {kStatusSnapshot, fmt::format("saved in {}; continue with --resume", job_.settings.snapshot_dir.string())}};
}

std::optional<Rank::Ending> Rank::reclaim_memory() {
  const bool soon = paused_ns_ - resumed_ns_ < 4 * frugal_ns_;
  frugal_ns_ = std::clamp(soon ? 2 * frugal_ns_ : frugal_ns_ / 2, kShortestFrugalNs, kLongestFrugalNs);

  const auto trim = [&] {
    for (ChunkPool& pool : rank_state_.pools) pool.trim();
    rank_state_.lps.space().trim();
  };
  each_worker([](Worker& worker) { worker.drop_checkpoints(); });
  trim();
  if (std::optional<Ending> ending = settle()) return ending;
  trim();
  const bool over = rank_state_.budget.used() > rank_state_.budget.limit();
  const Error error = first_error(
      job_.cluster, over ? Error{kStatusNoResource,
                                 fmt::format("the LPs and pending events of rank {} do not fit", job_.cluster.rank())}
                         : Error{});
  if (error) return out_of_memory(error.message);
  return std::nullopt;
}

void Rank::migrate(const Boundaries& blocks) {
  // Each anti-message must meet its twin before the two can part.
  each_worker([](Worker& worker) { worker.tidy_pending(); });
  migrations_ += rank_state_.lps.assign(blocks);
  rank_state_.active_workers = static_cast<int>(blocks.size()) - 1;
  each_worker([](Worker& worker) { worker.take_ownership(); });
}

ExecutionMode Rank::fastest_mode() const {
  const Settings& settings = job_.settings;
  if (settings.sync == Sync::sequential) return ExecutionMode::sequential;
  // A mode that was asked for by name is never replaced, not even by a faster one.
  const bool wants_checkpoints = settings.checkpoint != CheckpointMode::automatic || settings.checkpoint_interval != 0;
  const bool alone = job_.cluster.size() == 1 && rank_state_.active_workers == 1;
  return alone && !wants_checkpoints ? ExecutionMode::sequential : ExecutionMode::optimistic;
}

LoadBalancer::Observation Rank::observe() const {
  LoadBalancer::Observation observation{rank_state_.clock.now_ns(),
                                        exchange_.committed_here(),
                                        {},
                                        static_cast<std::int64_t>(rank_state_.budget.used() / kPauseBytesPerNs)};
  for (std::uint32_t group = 0; group < rank_state_.lps.groups(); ++group) {
    observation.work_ns.push_back(rank_state_.lps.work_ns(group));
  }
  return observation;
}

void Rank::each_worker(const std::function<void(Worker&)>& task) {
  thread_pool_.each([&](int index) { task(*workers_[static_cast<std::size_t>(index)]); });
}

std::optional<Halt> Rank::least_halt(const std::function<std::optional<Halt>(Worker&)>& task) {
  const auto merge = [](std::optional<Halt>& least, const std::optional<Halt>& other) {
    if (other && (!least || other->key < least->key)) least = other;
  };
  std::vector<std::optional<Halt>> halts(workers_.size());
  thread_pool_.each(
      [&](int index) { halts[static_cast<std::size_t>(index)] = task(*workers_[static_cast<std::size_t>(index)]); });
  std::optional<Halt> least;
  for (const std::optional<Halt>& halt : halts) merge(least, halt);
  return combine(job_.cluster, least, merge);
}

}  // namespace tw::engine
