#include "engine/app/host_share.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "engine/host/memory_share.hpp"
#include "engine/job/collective.hpp"
#include "engine/output/little_endian.hpp"

namespace tw::engine {
namespace {

constexpr const char* kHostSubject = "description of a host";

comm::Bytes encode(int rank, const Host& host) {
  LittleEndianWriter writer;
  writer.put<std::int32_t>(rank);
  writer.put<std::int32_t>(::sched_getcpu());
  writer.put<std::uint64_t>(host.cpus.bound.size());
  for (const Cpu& cpu : host.cpus.bound) {
    for (const std::int32_t field : {cpu.number, cpu.core, cpu.node}) writer.put(field);
  }
  for (const auto* limits : {&host.limits.cpu, &host.limits.memory}) {
    writer.put<std::uint64_t>(limits->size());
    for (const SharedLimit& limit : *limits) {
      writer.put(limit.owner);
      writer.put(std::bit_cast<std::uint64_t>(limit.amount));
    }
  }
  return writer.take();
}

struct Neighbours {
  std::vector<CpuAllowance> ranks;
  std::size_t mine = 0;
  double memory_share_bytes = 0;
};

Neighbours meet_neighbours(comm::Cluster& cluster, const Host& host) {
  Neighbours result;
  std::vector<CgroupLimits> limits_by_rank;
  CgroupLimits all;
  for (const comm::Bytes& bytes : cluster.gather_on_host(encode(cluster.rank(), host))) {
    LittleEndianReader reader(bytes, kHostSubject);
    if (reader.get<std::int32_t>() == cluster.rank()) result.mine = result.ranks.size();
    CpuAllowance& rank = result.ranks.emplace_back();
    rank.current_cpu = reader.get<std::int32_t>();
    for (auto left = reader.get<std::uint64_t>(); left > 0; --left) {
      rank.cpus.push_back({reader.get<std::int32_t>(), reader.get<std::int32_t>(), reader.get<std::int32_t>()});
    }
    CgroupLimits& limits = limits_by_rank.emplace_back();
    for (const auto kind : {&CgroupLimits::cpu, &CgroupLimits::memory}) {
      for (auto left = reader.get<std::uint64_t>(); left > 0; --left) {
        (limits.*kind).push_back({reader.get<std::uint64_t>(), std::bit_cast<double>(reader.get<std::uint64_t>())});
        (all.*kind).push_back((limits.*kind).back());
      }
    }
  }
  for (std::size_t i = 0; i < result.ranks.size(); ++i)
    result.ranks[i].quota = share_of(limits_by_rank[i].cpu, all.cpu);
  result.memory_share_bytes = share_of(host.limits.memory, all.memory);
  return result;
}

/// Ranks get equal parts of the model, so more workers on some would only wait for the others.
int least_of_all_ranks(comm::Cluster& cluster, int mine) {
  return combine(cluster, mine, [](int& least, int other) { least = std::min(least, other); });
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

std::string share_host(comm::Cluster& cluster, const Host& host, Settings& settings) {
  const Neighbours neighbours = meet_neighbours(cluster, host);
  if (settings.memory_limit_bytes == 0) {
    settings.memory_limit_bytes = default_memory_limit(
        measure_memory_room(static_cast<int>(neighbours.ranks.size()), neighbours.memory_share_bytes));
  }
  if (settings.sync == Sync::sequential) {
    settings.threads = 1;
    return "";
  }
  const bool networked = cluster.size() > 1;
  if (settings.threads == 0) {
    settings.threads = least_of_all_ranks(cluster, default_threads(neighbours.ranks, neighbours.mine, networked));
  }
  const CorePlan plan = plan_cores(neighbours.ranks, neighbours.mine, settings.threads, networked);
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
