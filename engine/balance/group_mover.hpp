// Measures a rank's load, and moves groups of LPs between its workers as the LoadBalancer plans.
#pragma once

#include <functional>
#include <optional>

#include "engine/balance/load_balancer.hpp"
#include "engine/worker/worker_set.hpp"

namespace tw::engine {

/// Used by the progress thread alone. `committed` is the rank's count of committed events.
class GroupMover {
 public:
  /// Gives each worker an equal block of the groups.
  explicit GroupMover(RankState& rank);

  /// As the workers start, after every pause.
  void restart(std::uint64_t committed) { balancer_.restart(observe(committed)); }
  /// From time to time while they run.
  void consider(std::int64_t now_ns, std::uint64_t committed);
  [[nodiscard]] bool wants_pause() const { return planned_ || forced_; }
  /// In a pause: carries out the plan, if there is one.
  void move(WorkerSet& workers);
  [[nodiscard]] std::uint64_t groups_moved() const { return groups_moved_; }

  /// For tests: wants a pause at every chance, and takes what `choose(groups)` gives in place of any plan.
  void force_moves(std::function<Assignment(std::uint32_t)> choose) { forced_ = std::move(choose); }

 private:
  [[nodiscard]] LoadBalancer::Observation observe(std::uint64_t committed) const;

  RankState& rank_;
  LoadBalancer balancer_;
  Boundaries blocks_;
  /// Whether the workers have yet to adopt `blocks_`.
  bool planned_ = false;
  std::function<Assignment(std::uint32_t)> forced_;
  std::uint64_t groups_moved_ = 0;
};

}  // namespace tw::engine
