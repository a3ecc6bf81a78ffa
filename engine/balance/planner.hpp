// Plans who should own what, from samples of work and of messages.
#pragma once

#include <functional>
#include <vector>

#include "engine/lp/load_sampler.hpp"

namespace tw::engine {

/// A plan takes a core from the workers. After one that gained nothing, the next waits this many times as long as it
/// took.
inline constexpr std::int64_t kWaitPerFruitlessPlan = 100;

/// What is to be placed: vertices, each of which is a set of LPs that stay together.
struct PlanningTask {
  static constexpr std::uint32_t kElsewhere = UINT32_MAX;

  LoadSamples samples;
  double mean_event_ns = 0;
  /// `kElsewhere` for an LP that is not to be placed.
  std::function<std::uint32_t(LpId)> vertex_of;
  /// Each vertex's present owner: rank * threads + worker.
  std::vector<std::uint32_t> owners;
  int ranks = 1;
  int threads = 1;
  /// The time that rollbacks cost with the present owners, as a share of the committed work.
  double rollback_share = 0;
  /// Whether to keep the present owners, at little cost, if their work is even.
  bool only_if_uneven = false;
};

struct PlannedOwners {
  std::vector<std::uint32_t> owners;
  /// The time that the run should take with these owners, as a share of that with the present ones.
  double time_ratio = 1;
  /// Whether that gain is mostly from evening out the work, and not from cutting fewer messages.
  bool evens_load = false;
  /// The share of the time that goes to messages between owners: now, and with this plan.
  double crossing_cost_before = 0;
  double crossing_cost_after = 0;
};

/// Input: the samples. Output: an owner for each vertex, and what that should gain.
/// Law: a run takes the sum, over periods of virtual time, of the busiest owner's work, plus a cost for each message
/// between owners that is higher for short delays, between ranks, and where rollbacks are seen to be dear, plus the
/// cost of logging where the shortest such delay leaves no safe window. The graph is coarsened and partitioned; if that
/// leaves some period uneven, it is cut finer and the pieces are dealt. If it cuts short delays, a plan that cuts none
/// is tried too. The gain is judged on samples that the plan has not seen: the last period, and every fourth message. A
/// vertex that was never sampled keeps its owner. Where there are several ranks, only the gain between ranks counts,
/// since each rank evens out its own workers.
PlannedOwners plan_owners(const PlanningTask& task);

}  // namespace tw::engine
