// How the ranks of one host divide its cores.
#pragma once

#include <cstddef>
#include <limits>
#include <vector>

namespace tw::engine {

/// A hardware thread. `core` is the lowest CPU number of its core.
struct Cpu {
  int number;
  int core;
  int node;
};

/// What one rank may use.
struct CpuAllowance {
  /// Not empty. Neighbours in the machine are neighbours here.
  std::vector<Cpu> cpus;
  /// Its part of a control group's quota, in CPUs' worth of time.
  double quota = std::numeric_limits<double>::infinity();
  /// Where the kernel was running it, which is likelier than most to be a CPU that no other job is using.
  int current_cpu = 0;
};

struct CorePlan {
  bool oversubscribed = false;
  /// Every rank of the host has a whole core left for its progress thread.
  bool progress_core = false;
  /// One for each worker, or empty where pinning would do harm.
  std::vector<Cpu> worker_cpus;
};

/// The number of workers that suits `ranks[rank]`. `networked` says that the run has several ranks, here or elsewhere.
int default_threads(const std::vector<CpuAllowance>& ranks, std::size_t rank, bool networked);

/// The plan of `ranks[rank]`. The plans of a host's ranks fit together.
CorePlan plan_cores(const std::vector<CpuAllowance>& ranks, std::size_t rank, int threads, bool networked);

}  // namespace tw::engine
