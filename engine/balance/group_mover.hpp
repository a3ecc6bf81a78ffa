// Moves groups of LPs between one rank's workers.
#pragma once

#include <functional>
#include <future>
#include <optional>

#include "engine/balance/load_balancer.hpp"
#include "engine/balance/planner.hpp"
#include "engine/balance/stealing_policy.hpp"
#include "engine/worker/worker_set.hpp"

namespace tw::engine {

/// The groups stand in an order, and each worker has a block of it. The LoadBalancer shifts the borders of the blocks
/// as the load shifts. A measured plan changes the order, so that groups which talk to each other are in one block.
/// While the StealingPolicy wants a pool, the blocks are smaller and fixed, and the threads even the load out
/// themselves.
///
/// Used by the progress thread alone. `committed` is the rank's count of committed events.
class GroupMover {
 public:
  GroupMover(RankState& rank, ThreadPool& threads);

  /// As the workers start, after every pause.
  void restart(std::uint64_t committed);
  /// From time to time while they run.
  void consider(std::int64_t now_ns, std::uint64_t committed);
  /// In a pause: begins to plan from this rank's samples, in the background, unless it is still planning, or lately did
  /// in vain.
  void plan_from(const LoadSamples& samples, double mean_event_ns, double rollback_share);
  /// The share of the time that the last plan left to messages between workers.
  [[nodiscard]] double crossing_cost() const { return crossing_cost_; }

  [[nodiscard]] bool wants_pause() const {
    return reason_ || (forced_moves_left_ > 0 && rank_.partition().groups() != 0);
  }
  /// In a pause, of this rank or of all: carries out the plan. Returns why, if any group moved.
  std::optional<MoveReason> move(WorkerSet& workers);
  [[nodiscard]] std::uint64_t groups_moved() const { return groups_moved_; }

  /// For tests: wants a pause at every chance, so many `times`, and takes what `choose(groups)` gives in place of any
  /// plan.
  void force_moves(std::function<Assignment(std::uint32_t)> choose, int times) {
    forced_ = std::move(choose);
    forced_moves_left_ = times;
  }

 private:
  [[nodiscard]] LoadBalancer::Observation observe(std::uint64_t committed) const;
  [[nodiscard]] StealingPolicy::Progress progress(std::uint64_t committed) const;
  [[nodiscard]] Assignment assignment_of(const Boundaries& blocks) const;
  /// Sorts the groups by owner, and returns the blocks.
  Boundaries order_by(const std::vector<std::uint32_t>& owners, int workers);
  void adopt(const PlannedOwners& plan);
  [[nodiscard]] int active_workers() const { return static_cast<int>(blocks_.size()) - 1; }

  RankState& rank_;
  ThreadPool& threads_;
  LoadBalancer balancer_;
  StealingPolicy stealing_;
  std::vector<std::uint32_t> order_;
  Boundaries blocks_;
  /// Set while the workers have yet to adopt `blocks_`.
  std::optional<MoveReason> reason_;
  std::function<Assignment(std::uint32_t)> forced_;
  int forced_moves_left_ = 0;
  std::uint64_t groups_moved_ = 0;

  /// The plan being made, and the number of workers that it is for.
  std::future<PlannedOwners> plan_;
  int planned_workers_ = 0;
  std::int64_t planning_since_ns_ = 0;
  std::int64_t next_plan_ns_ = 0;
  double crossing_cost_ = 0;
};

}  // namespace tw::engine
