// Runs the real engine on a simulated cluster, in one thread and from one seed.
#pragma once

#include <functional>
#include <vector>

#include "engine/run/rank_run.hpp"
#include "tests/simulated/machine/network.hpp"

namespace tw::simulated {

struct Machine {
  int ranks = 1;
  /// Whether the ranks have doorbells.
  bool one_host = false;
  Costs costs;
  Faults faults;
  std::uint64_t seed = 1;
  /// The bound within which a run must finish.
  std::uint64_t most_turns = UINT64_MAX;
};

/// Each may be empty. They run in platform mode, and take no virtual time.
struct Probes {
  /// Under each placement.
  std::function<void(int rank, engine::Rank&)> before_run;
  std::function<void(int rank, const engine::Rank&)> after_step;
  std::function<void(int rank, std::span<const std::byte> packet)> before_receiving;
};

struct RankReport {
  engine::Result result;
  Traffic traffic;
  /// What was still charged to its budget once the rank had been destroyed.
  std::int64_t unreleased_bytes = 0;
};

struct MachineReport {
  std::vector<RankReport> ranks;
  std::int64_t elapsed_ns = 0;
  std::uint64_t turns = 0;
};

/// `job_for` gives each rank's job, on the cluster that it is passed. Handlers take time by calling `compute`
/// (node.hpp). A deadlock, an exception or a run past its bound ends the process through `fail_run`.
MachineReport run_machine(const Machine& machine, const std::function<engine::Job(comm::Cluster&)>& job_for,
                          const Probes& probes = {});

}  // namespace tw::simulated
