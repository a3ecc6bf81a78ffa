// What state and checkpoints cost in memory.
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <random>
#include <thread>
#include <vector>

#include "tests/state/fixture.hpp"

namespace tw::engine::test {
namespace {

const Settings kFull = settings_for(CheckpointMode::full);

std::size_t count_mappings() {
  std::ifstream maps{"/proc/self/maps"};
  return std::count(std::istreambuf_iterator<char>{maps}, {}, '\n');
}

std::size_t address_space_bytes() {
  std::size_t pages = 0;
  std::ifstream{"/proc/self/statm"} >> pages;
  return pages * kPageBytes;
}

TEST(Footprint, FixedBlocksArePackedAlignedAndZeroed) {
  MemoryBudget budget{256 * kMiB};
  StateSpace space{kFull, 4096, budget};
  constexpr std::size_t kCount = 1 << 19;
  for (std::size_t lp = 0; lp < kCount; ++lp) {
    std::byte* block = space.place(lp / 128, 48, 16);
    ASSERT_EQ(std::count(block, block + 48, std::byte{}), 48);
    std::memset(block, 1, 48);
  }
  EXPECT_LT(budget.used(), kCount * 48 + 3 * kMiB);
  for (const std::size_t alignment : {16, 64, 4096, 16384}) {
    for (const std::size_t bytes : {alignment, alignment * 16}) {
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(space.place(0, bytes, alignment)) % alignment, 0U);
    }
  }
  EXPECT_EQ(space.place(0, 256 * kMiB, 16), nullptr);
}

TEST(Footprint, ManyLpsWithASmallVectorEachCostLittleAndNoMappings) {
  MemoryBudget budget{1024 * kMiB};
  StateSpace space{settings_for(CheckpointMode::automatic), 4096, budget};
  constexpr std::size_t kCount = 1 << 18;
  std::vector<Lp> lps;
  lps.reserve(kCount);
  const std::size_t mappings = count_mappings();
  for (std::size_t lp = 0; lp < kCount; ++lp)
    ASSERT_NE(lps.emplace_back(space, lp / 64, 48).memory->allocate(24), nullptr);
  EXPECT_LT(budget.used() / kCount, 48U + 24 + 210);
  EXPECT_LT(count_mappings(), mappings + 100);
}

TEST(Footprint, ASmallLimitHoldsTheMostGroups) {
  for (const CheckpointMode mode : {CheckpointMode::automatic, CheckpointMode::pages}) {
    MemoryBudget budget{32 * kMiB};
    StateSpace space{settings_for(mode), 4096, budget};
    std::vector<Lp> lps;
    for (std::uint32_t group = 0; group < 4096; ++group) {
      LpMemory& memory = *lps.emplace_back(space, group, 64).memory;
      ASSERT_NE(memory.allocate(500), nullptr);
      ASSERT_TRUE(memory.save());
    }
    EXPECT_LT(budget.used(), 10 * kMiB);
  }
}

TEST(Footprint, StaysFlatWhileContainersGrowAndShrink) {
  MemoryBudget budget{64 * kMiB};
  StateSpace space{kFull, 1, budget};
  Lp lp{space, 0, 32};
  std::mt19937_64 random{1};
  std::vector<void*> blocks;
  for (int round = 0; round < 60; ++round) {
    // Each round asks for other sizes, which only coalescing can serve from what the last one freed.
    const std::size_t limit = std::size_t{32} << (round % 12);
    for (std::size_t held = 0; held < 2 * kMiB;) {
      const std::size_t bytes = limit / 2 + random() % limit;
      blocks.push_back(lp.memory->allocate(bytes));
      ASSERT_NE(blocks.back(), nullptr);
      held += bytes + 16;
    }
    ASSERT_LT(lp.memory->state_bytes(), 3 * kMiB) << round;
    std::ranges::shuffle(blocks, random);
    for (void* block : std::exchange(blocks, {})) lp.memory->free(block);
    ASSERT_LT(lp.memory->state_bytes(), 600 * kKiB) << round;
  }
  space.trim();
  EXPECT_LT(budget.used(), 2 * kMiB);
}

TEST(Footprint, AFreedLargeBlockLeavesTheCheckpointsAndThenTheBudget) {
  for (const CheckpointMode mode : {CheckpointMode::full, CheckpointMode::diff, CheckpointMode::pages}) {
    MemoryBudget budget{48 * kMiB};
    StateSpace space{settings_for(mode), 1, budget};
    Lp lp{space, 0, 32};
    void* block = lp.memory->allocate(16 * kMiB);
    EXPECT_GE(lp.memory->save(), 16 * kMiB);
    lp.memory->free(block);
    EXPECT_LT(lp.memory->save().value(), kKiB);
    EXPECT_GT(budget.used(), 32 * kMiB);
    lp.memory->drop_oldest();
    EXPECT_LT(budget.used(), kMiB);
  }
}

TEST(Footprint, ASaveWithoutRoomChangesNothing) {
  for (const CheckpointMode mode : {CheckpointMode::full, CheckpointMode::diff, CheckpointMode::automatic}) {
    MemoryBudget budget{8 * kMiB};
    StateSpace space{settings_for(mode), 1, budget};
    Lp lp{space, 0, 32};
    auto* block = static_cast<unsigned char*>(lp.memory->allocate(kMiB));
    int saves = 0;
    for (; saves < 10 && (std::memset(block, saves + 1, kMiB), lp.memory->save().has_value()); ++saves) {
    }
    EXPECT_GE(saves, 5);
    EXPECT_LT(saves, 8);
    EXPECT_LE(budget.used(), budget.limit());
    for (; saves > 0; --saves) {
      lp.memory->restore_newest();
      ASSERT_EQ(static_cast<std::size_t>(std::count(block, block + kMiB, saves)), kMiB);
      lp.memory->drop_newest();
    }
  }
}

TEST(Footprint, TrimFreesTheShadowOfAnLpWithoutCheckpoints) {
  MemoryBudget budget{1024 * kMiB};
  StateSpace space{settings_for(CheckpointMode::diff), 1, budget};
  Lp lp{space, 0, 4 * kMiB};
  ASSERT_TRUE(lp.memory->save());
  space.trim();
  EXPECT_GT(budget.used(), 8 * kMiB);
  lp.memory->drop_all();
  space.trim();
  EXPECT_LT(budget.used(), 5 * kMiB);
}

TEST(Footprint, ALimitOnAddressSpaceIsAShortageLikeAnyOther) {
  MemoryBudget budget{UINT64_MAX};
  StateSpace space{kFull, 1, budget};
  Lp lp{space, 0, 32};
  rlimit before{};
  getrlimit(RLIMIT_AS, &before);
  const rlimit tight{address_space_bytes() + 100 * kMiB, before.rlim_max};
  std::vector<void*> blocks;
  blocks.reserve(200);
  ASSERT_EQ(setrlimit(RLIMIT_AS, &tight), 0);
  rlimit applied{};
  getrlimit(RLIMIT_AS, &applied);
  if (applied.rlim_cur != tight.rlim_cur) GTEST_SKIP() << "the limit is ignored here, as it is under QEMU";
  while (void* block = lp.memory->allocate(kMiB)) blocks.push_back(block);
  for (void* block : blocks) lp.memory->free(block);
  const void* large = lp.memory->allocate(90 * kMiB);
  setrlimit(RLIMIT_AS, &before);
  EXPECT_GT(blocks.size(), 90U);
  EXPECT_NE(large, nullptr);
}

TEST(Footprint, ABlockMayExceedFourGiB) {
  MemoryBudget budget{UINT64_MAX};
  StateSpace space{kFull, 1, budget};
  Lp lp{space, 0, 32};
  constexpr std::size_t kBytes = 5000 * kMiB;
  auto* block = static_cast<char*>(lp.memory->allocate(kBytes));
  if (block == nullptr) GTEST_SKIP() << "the system will not reserve 5 GiB";
  block[kBytes - 1] = 1;
  EXPECT_EQ(lp.memory->usable_bytes(block), kBytes);
  EXPECT_GT(lp.memory->state_bytes(), kBytes);
  lp.memory->free(block);
  EXPECT_LT(budget.used(), kMiB);
}

TEST(Footprint, GroupsThatShareAHeapRunAtOnceAndChangeThread) {
  MemoryBudget budget{256 * kMiB};
  {
    StateSpace space{settings_for(CheckpointMode::automatic), 2, budget};
    std::array lps{Lp{space, 0, 32}, Lp{space, 1, 32}};
    const auto work = [](LpMemory& memory, int value) {
      for (std::size_t bytes = 1; bytes < 200 * kKiB; bytes += 1 + bytes / 8) {
        auto* block = static_cast<char*>(std::memset(memory.allocate(bytes), value, bytes));
        ASSERT_TRUE(memory.save());
        std::memset(block, 0, bytes);
        memory.restore_newest();
        ASSERT_EQ(static_cast<std::size_t>(std::count(block, block + bytes, value)), bytes);
        memory.free(block);
      }
    };
    for (int round = 0; round < 6; ++round) {
      const std::jthread other{work, std::ref(*lps.at(round % 2).memory), 1};
      lps.at(1 - round % 2).memory->drop_all();
      work(*lps.at(1 - round % 2).memory, 2);
    }
  }
  EXPECT_EQ(budget.used(), 0U);
}

}  // namespace
}  // namespace tw::engine::test
