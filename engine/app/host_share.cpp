#include "engine/app/host_share.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <iterator>
#include <set>

#include "engine/host/memory_share.hpp"
#include "engine/job/collective.hpp"

namespace tw::engine {

template <class Archive>
void serialize(Archive& archive, Cpu& cpu) {
  archive(cpu.number, cpu.core, cpu.node);
}

template <class Archive>
void serialize(Archive& archive, SharedLimit& limit) {
  archive(limit.owner, limit.amount);
}

namespace {

struct Neighbours {
  std::vector<CpuAllowance> ranks;
  std::size_t mine = 0;
  std::vector<int> numbers;
  double memory_share_bytes = 0;
  /// Whether no control group limits the memory of only some of them.
  bool limited_alike = true;
};

Neighbours gather_neighbours(comm::Cluster& cluster, const Host& host) {
  Neighbours result;
  std::vector<CgroupLimits> limits_by_rank;
  CgroupLimits all;
  const comm::Bytes mine = pack(cluster.rank(), ::sched_getcpu(), host.cpus.bound, host.limits.cpu, host.limits.memory);
  for (const comm::Bytes& bytes : cluster.gather_on_host(mine)) {
    detail::Reader reader{bytes};
    int rank = 0;
    CpuAllowance allowance;
    reader(rank, allowance.current_cpu);
    allowance.cpus = read_list<std::vector<Cpu>>(reader);
    if (rank == cluster.rank()) result.mine = result.ranks.size();
    result.ranks.push_back(std::move(allowance));
    result.numbers.push_back(rank);
    CgroupLimits& limits = limits_by_rank.emplace_back();
    for (const auto kind : {&CgroupLimits::cpu, &CgroupLimits::memory}) {
      limits.*kind = read_list<std::vector<SharedLimit>>(reader);
      std::ranges::copy(limits.*kind, std::back_inserter(all.*kind));
    }
  }
  for (std::size_t i = 0; i < result.ranks.size(); ++i)
    result.ranks[i].quota = share_of(limits_by_rank[i].cpu, all.cpu);
  for (const CgroupLimits& limits : limits_by_rank) {
    result.limited_alike = result.limited_alike && std::ranges::equal(limits.memory, host.limits.memory, {},
                                                                      &SharedLimit::owner, &SharedLimit::owner);
  }
  result.memory_share_bytes = share_of(host.limits.memory, all.memory);
  return result;
}

/// Ranks get equal parts of the model, so more workers on some would only wait for the others.
int least_of_all_ranks(comm::Cluster& cluster, int mine) {
  return combine(cluster, mine, [](int& least, int other) { least = std::min(least, other); });
}

/// By every rank together.
HostShare describe_host(comm::Cluster& cluster, const Neighbours& neighbours, int threads, bool memory_is_pooled) {
  std::set<int> cpus;
  double quota = 0;
  for (const CpuAllowance& rank : neighbours.ranks) {
    for (const Cpu& cpu : rank.cpus) cpus.insert(cpu.number);
    quota += rank.quota;
  }
  constexpr double kRoundingSlack = 1e-6;
  HostShare host;
  host.ranks = neighbours.numbers;
  host.ranks_that_fit =
      static_cast<std::size_t>(std::min(static_cast<double>(cpus.size()), quota + kRoundingSlack) / threads);
  host.memory_is_pooled = cluster.sum(memory_is_pooled ? 0 : 1) == 0;
  const bool has_cores = neighbours.mine < std::max<std::size_t>(host.ranks_that_fit, 1);
  if (cluster.sum(has_cores ? 0 : 1) == 0) return host;
  host.ranks_with_cores = combine(
      cluster, std::vector<int>(has_cores ? 1 : 0, cluster.rank()),
      [](std::vector<int>& all, const std::vector<int>& more) { all.insert(all.end(), more.begin(), more.end()); });
  return host;
}

std::string binding_warning(int rank, const HostCpus& cpus, int threads) {
  const bool mpirun = std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr;
  const bool srun = !mpirun && std::getenv("SLURM_STEP_ID") != nullptr;
  // srun may bind through a control group, which hides the other CPUs; mpirun cannot reach beyond one.
  const int within_reach = srun ? cpus.present : cpus.permitted;
  const auto bound = static_cast<int>(cpus.bound.size());
  if (!(mpirun || srun) || bound >= threads || bound >= within_reach) return "";
  return fmt::format("the launcher bound rank {} to {} CPU{}, which its {} workers must share; {}", rank, bound,
                     bound == 1 ? "" : "s", threads,
                     srun ? fmt::format("give srun --cpus-per-task={}", threads)
                          : fmt::format("give mpirun --bind-to none or --map-by slot:PE={}", threads));
}

std::string first_of_all_ranks(comm::Cluster& cluster, const std::string& mine) {
  return combine_on_rank_0(cluster, mine, [](std::string& first, const std::string& other) {
    if (first.empty()) first = other;
  });
}

}  // namespace

Host examine_host() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::seconds kLimitsKept{1};
  using CpuMask = std::array<std::uint64_t, 128>;
  struct Answer {
    CpuMask cpus;
    Clock::time_point time;
    Host host;
  };
  static std::optional<Answer> last;
  CpuMask cpus{};
  const bool has_mask = ::sched_getaffinity(0, sizeof cpus, reinterpret_cast<cpu_set_t*>(cpus.data())) == 0;
  if (!has_mask || !last || last->cpus != cpus) last = {cpus, Clock::time_point::min(), {find_host_cpus(), {}}};
  if (Clock::now() - kLimitsKept > last->time) {
    last->host.limits = read_cgroup_limits();
    last->time = Clock::now();
  }
  return last->host;
}

std::string share_host(comm::Cluster& cluster, const Host& host, Settings& settings) {
  const Neighbours neighbours = gather_neighbours(cluster, host);
  bool memory_is_pooled = false;
  if (settings.memory_limit_bytes == 0) {
    const MemoryRoom room =
        measure_memory_room(static_cast<int>(neighbours.ranks.size()), neighbours.memory_share_bytes);
    settings.memory_limit_bytes = default_memory_limit(room);
    memory_is_pooled = neighbours.limited_alike && std::isinf(room.address_space_bytes);
  }
  if (settings.sync == Sync::sequential) {
    settings.threads = settings.channels = 1;
    return "";
  }
  const bool networked = cluster.size() > 1;
  // Unless the launcher has bound each rank, the job's other ranks may be on any of these cores.
  const bool has_strangers = cluster.is_part_of_job() && std::ssize(host.cpus.bound) >= host.cpus.permitted;
  if (settings.threads == 0) {
    settings.threads =
        least_of_all_ranks(cluster, has_strangers ? 1 : default_threads(neighbours.ranks, neighbours.mine, networked));
  }
  // The time that one channel needs for the events of more workers than this would leave it no room to spare.
  constexpr int kWorkersPerChannel = 16;
  if (settings.channels == 0) settings.channels = (settings.threads - 1) / kWorkersPerChannel + 1;
  settings.channels = networked ? std::min(settings.channels, settings.threads) : 1;
  CorePlan plan = plan_cores(neighbours.ranks, neighbours.mine, settings.threads, networked);
  if (cluster.is_part_of_job()) plan.worker_cpus.clear();
  if (has_strangers) {
    plan.oversubscribed = true;
    plan.progress_core = false;
  }
  settings.host = describe_host(cluster, neighbours, settings.threads, memory_is_pooled);
  settings.oversubscribed = plan.oversubscribed;
  settings.progress = plan.progress_core ? Progress::dedicated : Progress::shared;
  for (const Cpu& cpu : plan.worker_cpus) {
    settings.worker_cpus.push_back(cpu.number);
    settings.worker_nodes.push_back(cpu.node);
  }
  const std::string warning = first_of_all_ranks(cluster, binding_warning(cluster.rank(), host.cpus, settings.threads));
  return cluster.rank() == 0 ? warning : "";
}

}  // namespace tw::engine
