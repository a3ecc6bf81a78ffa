// Adds up the figures of all workers and ranks at the end of a run.
#pragma once

#include "engine/run/simulate.hpp"
#include "engine/worker/worker_set.hpp"

namespace tw::engine {

void add(EngineCounts& all, const EngineCounts& more);

/// This rank's counts under the present placement, but for `migrations` and `committed_as_placed`.
EngineCounts count_rank(RankState& rank, WorkerSet& workers, nic::ControlProgram& card);

/// By every rank together, each with its own figures. `resumed` had committed before this run. Leaves the outcome, the
/// end time and the profile to the caller.
Result combine_results(comm::Cluster& cluster, CommittedTotals totals, const EngineCounts& counts, double wall_seconds,
                       const CommittedTotals& resumed);

}  // namespace tw::engine
