#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <random>
#include <set>

#include "engine/host/cgroup.hpp"
#include "engine/host/cores.hpp"
#include "engine/host/memory_share.hpp"
#include "tests/app/scratch_folder.hpp"

namespace tw::engine {
namespace {

using Ranks = std::vector<CpuAllowance>;
using Numbers = std::vector<int>;

/// Cores `first` to `last` of a host with eight cores to a node, where CPU 100 + n is core n's second thread.
CpuAllowance cores(int first, int last, bool two_threads = false) {
  CpuAllowance rank;
  for (int core = first; core <= last; ++core) {
    rank.cpus.push_back({core, core, core / 8});
    if (two_threads) rank.cpus.push_back({100 + core, core, core / 8});
  }
  return rank;
}

Numbers pins(const Ranks& ranks, std::size_t rank, int threads) {
  Numbers numbers;
  for (const Cpu& cpu : plan_cores(ranks, rank, threads, ranks.size() > 1).worker_cpus) numbers.push_back(cpu.number);
  return numbers;
}

TEST(Cores, DefaultThreadsAreTheRanksShare) {
  EXPECT_EQ(default_threads({cores(0, 7, true)}, 0, false), 8);
  EXPECT_EQ(default_threads({cores(0, 7)}, 0, true), 7);
  EXPECT_EQ(default_threads(Ranks(2, cores(0, 3)), 1, true), 2);
  EXPECT_EQ(default_threads(Ranks(3, cores(0, 8)), 2, true), 2);
  EXPECT_EQ(default_threads(Ranks(10, cores(0, 39)), 0, true), 3);
  EXPECT_EQ(default_threads(Ranks(8, cores(0, 1)), 5, true), 1);
  EXPECT_EQ(default_threads({cores(0, 7), cores(8, 15), cores(0, 7)}, 1, true), 7);
  EXPECT_EQ(default_threads({cores(0, 7), cores(8, 15), cores(0, 7)}, 2, true), 3);
}

TEST(Cores, AQuotaLimitsThreadsAndForbidsPinning) {
  CpuAllowance container = cores(0, 63);
  container.quota = 2.5;
  EXPECT_EQ(default_threads({container}, 0, false), 2);
  EXPECT_FALSE(plan_cores({container}, 0, 2, false).oversubscribed);
  EXPECT_TRUE(plan_cores({container}, 0, 3, false).oversubscribed);
  EXPECT_EQ(pins({container}, 0, 2), Numbers{});
}

TEST(Cores, TheProgressThreadGetsACoreOnlyIfOneIsLeft) {
  EXPECT_TRUE(plan_cores(Ranks(2, cores(0, 7)), 0, 3, true).progress_core);
  EXPECT_FALSE(plan_cores(Ranks(2, cores(0, 7, true)), 0, 4, true).progress_core);
  EXPECT_FALSE(plan_cores({cores(0, 7)}, 0, 3, false).progress_core);
  EXPECT_EQ(pins(Ranks(2, cores(0, 7)), 1, 3), (Numbers{4, 5, 6}));
}

TEST(Cores, SecondHardwareThreadsAreUsedLast) {
  EXPECT_EQ(pins({cores(0, 2, true)}, 0, 3), (Numbers{0, 1, 2}));
  EXPECT_EQ(pins({cores(0, 2, true)}, 0, 4), (Numbers{0, 1, 2, 100}));
  EXPECT_TRUE(plan_cores({cores(0, 2, true)}, 0, 7, false).oversubscribed);
  EXPECT_EQ(pins({cores(0, 2, true)}, 0, 7), Numbers{});
}

TEST(Cores, ASmallRunStaysWhereTheKernelPutIt) {
  CpuAllowance rank = cores(0, 15);
  rank.current_cpu = 14;
  EXPECT_EQ(pins({rank}, 0, 3), (Numbers{14, 15, 8}));
}

/// By Hall's theorem, the most places that the workers can fill.
std::size_t most_fillable(const Ranks& ranks, int threads, int Cpu::*place) {
  std::size_t most = SIZE_MAX;
  for (unsigned chosen = 0; chosen < 1U << ranks.size(); ++chosen) {
    std::set<int> places;
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      if ((chosen >> rank & 1) == 0) continue;
      for (const Cpu& cpu : ranks[rank].cpus) places.insert(cpu.*place);
    }
    most = std::min(most, places.size() + threads * (ranks.size() - std::popcount(chosen)));
  }
  return most;
}

TEST(Cores, RandomMasksFillAsManyCoresAsAnyPlanCould) {
  for (unsigned seed = 0; seed < 3000; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Ranks ranks(1 + random() % 4, cores(0, static_cast<int>(random() % 10), true));
    for (CpuAllowance& rank : ranks) {
      std::ranges::shuffle(rank.cpus, random);
      rank.cpus.resize(1 + random() % rank.cpus.size());
      rank.current_cpu = static_cast<int>(random() % 10);
    }
    const int threads = 1 + static_cast<int>(random() % 4);
    const bool fits = most_fillable(ranks, threads, &Cpu::number) == ranks.size() * threads;
    std::set<int> used_cpus;
    std::set<int> used_cores;
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      const CorePlan plan = plan_cores(ranks, rank, threads, true);
      ASSERT_EQ(plan.oversubscribed, !fits);
      for (const Cpu& cpu : plan.worker_cpus) {
        ASSERT_EQ(std::ranges::count(ranks[rank].cpus, cpu.number, &Cpu::number), 1);
        used_cpus.insert(cpu.number);
        used_cores.insert(cpu.core);
      }
    }
    ASSERT_EQ(used_cpus.size(), fits ? ranks.size() * threads : 0);
    ASSERT_EQ(used_cores.size(), fits ? most_fillable(ranks, threads, &Cpu::core) : 0);
  }
}

TEST(Cgroup, RanksShareTheLimitsOfTheGroupsThatTheyHaveInCommon) {
  const ScratchFolder root;
  root.write("sys/fs/cgroup/job/cpu.max", "300000 100000\n");
  root.write("sys/fs/cgroup/job/memory.max", "8000\n");
  root.write("sys/fs/cgroup/job/a/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/job/a/memory.max", "max\n");
  root.write("sys/fs/cgroup/job/b/memory.high", "3000\n");
  root.write("proc/self/cgroup", "0::/job/a\n");
  const CgroupLimits a = read_cgroup_limits(root.path);
  root.write("proc/self/cgroup", "0::/job/b\n");
  const CgroupLimits b = read_cgroup_limits(root.path);

  CgroupLimits both = a;
  both.cpu.insert(both.cpu.end(), b.cpu.begin(), b.cpu.end());
  both.memory.insert(both.memory.end(), b.memory.begin(), b.memory.end());
  EXPECT_EQ(share_of(a.cpu, both.cpu), 1.5);
  EXPECT_EQ(share_of(a.memory, both.memory), 4000);
  EXPECT_EQ(share_of(b.memory, both.memory), 3000);
}

TEST(Cgroup, ReadsVersionOneInsideAContainer) {
  const ScratchFolder root;
  EXPECT_TRUE(read_cgroup_limits(root.path).memory.empty());
  root.write("proc/self/cgroup", "4:memory:/docker/x\n3:cpu,cpuacct:/docker/x\n0::/\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_TRUE(read_cgroup_limits(root.path).cpu.empty());
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  const CgroupLimits limits = read_cgroup_limits(root.path);
  EXPECT_EQ(share_of(limits.cpu, limits.cpu), 0.5);
  EXPECT_EQ(share_of(limits.memory, limits.memory), 5000);
}

TEST(MemoryShare, LeavesRoomUnderTheTightestLimit) {
  EXPECT_EQ(default_memory_limit({11e9, 1e9}), 8'000'000'000U);
  EXPECT_EQ(default_memory_limit({11e9, 1e9, 2e9}), 1'000'000'000U);
  EXPECT_EQ(default_memory_limit({1e9, 2e9}), 16U << 20);
  EXPECT_EQ(measure_memory_room(1, 1e6).share_bytes, 1e6);
  EXPECT_EQ(measure_memory_room(4, 1e30).share_bytes * 4, measure_memory_room(1, 1e30).share_bytes);
}

}  // namespace
}  // namespace tw::engine
