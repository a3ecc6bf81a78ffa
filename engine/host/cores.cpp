#include "engine/host/cores.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

namespace tw::engine {
namespace {

/// Gives each thread a place of its own, a core or a CPU, among those that its rank may use. A thread that finds
/// none free moves others along an augmenting path, so the result is a maximum bipartite matching.
class CpuMatching {
 public:
  CpuMatching(const std::vector<CpuAllowance>& ranks, std::size_t threads_each)
      : ranks_(ranks), threads_each_(threads_each), assigned_(ranks.size() * threads_each) {}

  /// Places the threads that have no place yet, and returns whether all now have one.
  bool fill(int Cpu::*place) {
    place_ = place;
    holders_.clear();
    for (std::size_t thread = 0; thread < assigned_.size(); ++thread) {
      if (assigned_[thread] != nullptr) holders_[assigned_[thread]->*place_] = thread;
    }
    std::set<int> tried;
    for (std::size_t thread = 0; thread < assigned_.size(); ++thread) {
      // After a failure nothing has moved, so the places that it tried are still dead ends.
      if (assigned_[thread] == nullptr && assign(thread, tried)) tried.clear();
    }
    return holders_.size() == assigned_.size();
  }

  [[nodiscard]] const Cpu& cpu_of(std::size_t rank, std::size_t thread) const {
    return *assigned_[rank * threads_each_ + thread];
  }

 private:
  bool assign(std::size_t thread, std::set<int>& tried) {  // NOLINT(misc-no-recursion): at most once for each place
    const std::vector<Cpu>& cpus = ranks_[thread / threads_each_].cpus;
    auto cpu = std::ranges::find_if(cpus, [&](const Cpu& each) { return !holders_.contains(each.*place_); });
    if (cpu == cpus.end()) {
      for (cpu = cpus.begin(); cpu != cpus.end(); ++cpu) {
        if (tried.insert((*cpu).*place_).second && assign(holders_[(*cpu).*place_], tried)) break;
      }
    }
    if (cpu == cpus.end()) return false;
    assigned_[thread] = &*cpu;
    holders_[(*cpu).*place_] = thread;
    return true;
  }

  const std::vector<CpuAllowance>& ranks_;
  std::size_t threads_each_;
  std::vector<const Cpu*> assigned_;
  int Cpu::*place_ = nullptr;
  std::map<int, std::size_t> holders_;
};

std::set<int> cores_of(const CpuAllowance& rank) {
  std::set<int> cores;
  for (const Cpu& cpu : rank.cpus) cores.insert(cpu.core);
  return cores;
}

/// Separate runs that each leave most of the host idle must not all pin to its first cores.
void start_near_current_cpu(CpuAllowance& rank) {
  const auto current = std::ranges::find(rank.cpus, rank.current_cpu, &Cpu::number);
  if (current == rank.cpus.end()) return;
  const int node = current->node;
  std::rotate(rank.cpus.begin(), current, rank.cpus.end());
  std::stable_partition(rank.cpus.begin(), rank.cpus.end(), [&](const Cpu& cpu) { return cpu.node == node; });
}

}  // namespace

int default_threads(const std::vector<CpuAllowance>& ranks, std::size_t rank, bool networked) {
  std::map<int, int> users;
  for (const CpuAllowance& each : ranks) {
    for (const int core : cores_of(each)) ++users[core];
  }
  double share = 0;
  for (const int core : cores_of(ranks[rank])) share += 1.0 / users[core];
  constexpr double kRoundingSlack = 1e-6;
  const auto cores = static_cast<int>(std::min(share, ranks[rank].quota) + kRoundingSlack);
  return networked && cores > 2 ? cores - 1 : std::max(cores, 1);
}

CorePlan plan_cores(const std::vector<CpuAllowance>& ranks, std::size_t rank, int threads, bool networked) {
  const auto workers = static_cast<std::size_t>(threads);
  const double quota = std::ranges::min(ranks, {}, &CpuAllowance::quota).quota;
  CorePlan plan;
  plan.progress_core = networked && quota >= threads + 1 && CpuMatching(ranks, workers + 1).fill(&Cpu::core);

  const std::size_t busy_each = workers + (plan.progress_core ? 1 : 0);
  std::vector<CpuAllowance> preferred = ranks;
  for (CpuAllowance& each : preferred) {
    if (2 * busy_each * ranks.size() <= cores_of(each).size()) start_near_current_cpu(each);
  }
  CpuMatching matching(preferred, busy_each);
  plan.oversubscribed = quota < threads || !(matching.fill(&Cpu::core) || matching.fill(&Cpu::number));

  // A quota below the CPUs on offer means that other jobs run on them too.
  const bool shared_host =
      quota * static_cast<double>(ranks.size()) < static_cast<double>(cores_of(ranks[rank]).size());
  if (plan.oversubscribed || shared_host) return plan;
  for (std::size_t worker = 0; worker < workers; ++worker) plan.worker_cpus.push_back(matching.cpu_of(rank, worker));
  return plan;
}

}  // namespace tw::engine
