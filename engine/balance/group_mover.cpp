#include "engine/balance/group_mover.hpp"

namespace tw::engine {
namespace {

/// A pause that moves LPs walks their events and drops their checkpoints, which must then be taken again.
constexpr std::uint64_t kPauseBytesPerNs = 1;

Assignment assignment_of(const Boundaries& blocks) {
  Assignment assignment{.worker_of_group = {}, .active_workers = static_cast<int>(blocks.size()) - 1};
  for (std::size_t worker = 0; worker + 1 < blocks.size(); ++worker) {
    assignment.worker_of_group.resize(blocks[worker + 1], static_cast<std::uint16_t>(worker));
  }
  return assignment;
}

}  // namespace

GroupMover::GroupMover(RankState& rank)
    : rank_(rank),
      balancer_(rank.job.settings.load_sharing ? rank.job.settings.threads : 1),
      blocks_(even_blocks(rank.partition().groups(), rank.job.settings.threads)) {
  Assignment first = assignment_of(blocks_);
  for (std::uint32_t group = 0; group < first.worker_of_group.size(); ++group) {
    rank.space.assign(group, first.worker_of_group[group]);
  }
  rank.lps.partition().assign(std::move(first));
}

LoadBalancer::Observation GroupMover::observe(std::uint64_t committed) const {
  LoadBalancer::Observation observation{
      rank_.clock.now_ns(), committed, {}, static_cast<std::int64_t>(rank_.budget.used() / kPauseBytesPerNs)};
  for (std::uint32_t group = 0; group < rank_.partition().groups(); ++group) {
    observation.work_ns.push_back(rank_.lps.work_ns(group));
  }
  return observation;
}

void GroupMover::consider(std::int64_t now_ns, std::uint64_t committed) {
  if (wants_pause() || !balancer_.due(now_ns, committed)) return;
  if (std::optional<Boundaries> plan = balancer_.consider(observe(committed), blocks_)) {
    blocks_ = std::move(*plan);
    planned_ = true;
  }
}

void GroupMover::move(WorkerSet& workers) {
  if (!wants_pause()) return;
  planned_ = false;
  Partition& partition = rank_.lps.partition();
  Assignment next = forced_ ? forced_(partition.groups()) : assignment_of(blocks_);

  // Each anti-message must meet its twin before the two can part.
  workers.each([](Worker& worker) { worker.tidy_pending(); });
  for (std::uint32_t group = 0; group < partition.groups(); ++group) {
    if (next.worker_of_group[group] == partition.assignment().worker_of_group[group]) continue;
    rank_.space.assign(group, next.worker_of_group[group]);
    ++groups_moved_;
  }
  partition.assign(std::move(next));
  workers.each([](Worker& worker) { worker.adopt_assignment(); });
}

}  // namespace tw::engine
