#include "engine/balance/group_mover.hpp"

#include <algorithm>
#include <numeric>

#include "engine/balance/folding_policy.hpp"

namespace tw::engine {
namespace {

/// A pause that moves LPs walks their events and drops their checkpoints, which must then be taken again.
constexpr std::uint64_t kPauseBytesPerNs = 1;
/// A measured plan must promise this, which is more than the error of its estimate.
constexpr double kTimeRatioWorthMoving = 0.9;
/// A plan that seems to take longer has waited for something else, such as a trial.
constexpr std::int64_t kLongestPlanNs = 20'000'000;

}  // namespace

GroupMover::GroupMover(RankState& rank, ThreadPool& threads)
    : rank_(rank),
      threads_(threads),
      balancer_(rank.job.settings.load_sharing ? rank.job.settings.threads : 1),
      stealing_(rank.job.settings.threads, rank.workers),
      order_(rank.partition().groups()) {
  const Assignment& first = rank.partition().assignment();
  for (std::uint32_t group = 0; group < order_.size(); ++group) rank.space.assign(group, first.worker_of_group[group]);
  std::iota(order_.begin(), order_.end(), 0);
  blocks_ = order_by({first.worker_of_group.begin(), first.worker_of_group.end()}, first.active_workers);
}

Boundaries GroupMover::order_by(const std::vector<std::uint32_t>& owners, int workers) {
  std::ranges::stable_sort(order_, {}, [&](std::uint32_t group) { return owners[group]; });
  Boundaries blocks(static_cast<std::size_t>(workers) + 1);
  for (const std::uint32_t owner : owners) ++blocks[owner + 1];
  std::partial_sum(blocks.begin(), blocks.end(), blocks.begin());
  return blocks;
}

Assignment GroupMover::assignment_of(const Boundaries& blocks) const {
  Assignment assignment{std::vector<std::uint16_t>(order_.size()), static_cast<int>(blocks.size()) - 1};
  for (std::size_t worker = 0; worker + 1 < blocks.size(); ++worker) {
    for (std::uint32_t place = blocks[worker]; place < blocks[worker + 1]; ++place) {
      assignment.worker_of_group[order_[place]] = static_cast<std::uint16_t>(worker);
    }
  }
  return assignment;
}

LoadBalancer::Observation GroupMover::observe(std::uint64_t committed) const {
  LoadBalancer::Observation observation{
      rank_.clock.now_ns(), committed, {}, static_cast<std::int64_t>(rank_.budget.used() / kPauseBytesPerNs)};
  for (const std::uint32_t group : order_) observation.work_ns.push_back(rank_.lps.work_ns(group));
  return observation;
}

StealingPolicy::Progress GroupMover::progress(std::uint64_t committed) const {
  StealingPolicy::Progress sums{rank_.clock.now_ns(), committed};
  for (const std::uint32_t group : order_) sums.work_ns += rank_.lps.work_ns(group);
  return sums;
}

void GroupMover::restart(std::uint64_t committed) {
  balancer_.restart(observe(committed));
  stealing_.restart(progress(committed));
}

void GroupMover::consider(std::int64_t now_ns, std::uint64_t committed) {
  if (wants_pause()) return;
  const bool may_steal = rank_.workers > rank_.job.settings.threads && !balancer_.on_trial();
  if (may_steal && stealing_.due(now_ns, committed) && stealing_.consider(progress(committed))) {
    reason_ = stealing_.stealing() ? MoveReason::stealing_began : MoveReason::stealing_ended;
    balancer_.forget_work();
  }
  if (reason_ || stealing_.stealing()) return;
  if (is_ready(plan_) && !balancer_.on_trial()) {
    adopt(plan_.get());
    if (!reason_)
      next_plan_ns_ = now_ns + kWaitPerFruitlessPlan * std::min(now_ns - planning_since_ns_, kLongestPlanNs);
    if (!reason_) restart(committed);
  } else if (balancer_.due(now_ns, committed)) {
    std::optional<Boundaries> blocks = balancer_.consider(observe(committed), blocks_);
    if (!blocks) return;
    reason_ = blocks->size() == blocks_.size()  ? MoveReason::uneven_load
              : !balancer_.on_trial()           ? MoveReason::trial_undone
              : blocks->size() < blocks_.size() ? MoveReason::fewer_workers
                                                : MoveReason::more_workers;
    blocks_ = std::move(*blocks);
  }
}

void GroupMover::plan_from(const LoadSamples& samples, double mean_event_ns, double rollback_share) {
  const int threads = rank_.job.settings.threads;
  if (threads == 1 || stealing_.stealing()) return;
  balancer_.expect_parallelism(slack_of(samples, mean_event_ns) >= FoldingPolicy::kLeastSlackNs);
  const std::int64_t now_ns = rank_.clock.now_ns();
  if (plan_.valid() || now_ns < next_plan_ns_ || order_.size() <= static_cast<std::size_t>(threads)) return;
  planning_since_ns_ = now_ns;
  // A lone worker's groups are planned for all workers, so that the next trial of those finds them in a good order.
  const Assignment present =
      assignment_of(active_workers() > 1 ? blocks_ : even_blocks(rank_.partition().groups(), threads));
  planned_workers_ = present.active_workers;
  // An LP's group never changes, so the partition may be asked for it while groups move.
  const auto group_of = [&partition = rank_.partition()](LpId lp) {
    return partition.is_local(lp) ? partition.group_of(lp) : PlanningTask::kElsewhere;
  };
  PlanningTask task{
      samples, mean_event_ns,    group_of,      {present.worker_of_group.begin(), present.worker_of_group.end()},
      1,       planned_workers_, rollback_share};
  plan_ = threads_.in_background([task = std::move(task)] { return plan_owners(task); });
}

void GroupMover::adopt(const PlannedOwners& plan) {
  const bool fits = active_workers() == planned_workers_ || active_workers() == 1;
  const bool worth_it = fits && plan.time_ratio <= kTimeRatioWorthMoving;
  crossing_cost_ = worth_it ? plan.crossing_cost_after : plan.crossing_cost_before;
  if (!worth_it) return;
  Boundaries blocks = order_by(plan.owners, planned_workers_);
  balancer_.forget_work();
  if (active_workers() == 1) return;
  blocks_ = std::move(blocks);
  reason_ = plan.evens_load ? MoveReason::uneven_load : MoveReason::crossing_messages;
}

std::optional<MoveReason> GroupMover::move(WorkerSet& workers) {
  if (!wants_pause()) return std::nullopt;
  const std::optional<MoveReason> reason = std::exchange(reason_, std::nullopt);
  const Partition& partition = rank_.lps.partition();
  const Boundaries blocks = stealing_.stealing() ? even_blocks(partition.groups(), rank_.workers) : blocks_;
  Assignment next = forced_moves_left_ > 0 ? forced_(partition.groups()) : assignment_of(blocks);
  forced_moves_left_ = std::max(forced_moves_left_ - 1, 0);

  // This brings home any anti-message that waits aside for its twin, so that it moves with its LP.
  workers.each([](Worker& worker) { worker.tidy_pending(); });
  for (std::uint32_t group = 0; group < partition.groups(); ++group) {
    // In a pool a group has no thread of its own, so its pages stay where they are.
    if (next.active_workers <= rank_.job.settings.threads) rank_.space.assign(group, next.worker_of_group[group]);
    if (next.worker_of_group[group] != partition.assignment().worker_of_group[group]) ++groups_moved_;
  }
  rank_.lps.assign(std::move(next));
  workers.each([](Worker& worker) { worker.adopt_assignment(); });
  return reason;
}

}  // namespace tw::engine
