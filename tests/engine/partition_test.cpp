#include "engine/lp/partition.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

namespace tw::engine {
namespace {

TEST(Partition, GivesRanksEqualBlocksOfIds) {
  const Partition middle{10, 1, 3};
  ASSERT_EQ(middle.local_ids().size(), 1U);
  EXPECT_EQ(middle.local_ids().front().first, 4U);
  EXPECT_EQ(middle.local_ids().front().count, 3U);
  EXPECT_EQ(middle.slot_of(6), Slot{2});
  EXPECT_EQ(middle.rank_of(7), 2);
  EXPECT_EQ(middle.worker_of(3), Partition::kOtherRank);
  EXPECT_FALSE(middle.is_local(UINT32_MAX));
}

TEST(Partition, GivesEveryLpOneOwnerAndOneSlotInAnyOrder) {
  constexpr int kWorkers = 3;
  std::mt19937 random{1};
  for (const LpId lps : {0U, 1U, 7U, 30'000U}) {
    for (const int ranks : {1, 2, 9}) {
      std::vector<LpId> positions(lps);
      std::iota(positions.begin(), positions.end(), 0);
      std::ranges::shuffle(positions, random);
      std::vector<int> owners(lps);
      for (int rank = 0; rank < ranks; ++rank) {
        Partition partition{lps, rank, ranks, positions};
        Assignment assignment{std::vector<std::uint16_t>(partition.groups()), kWorkers};
        for (std::uint16_t& worker : assignment.worker_of_group) worker = random() % kWorkers;
        partition.assign(assignment);

        std::set<Slot> slots;
        for (int worker = 0; worker < kWorkers; ++worker) {
          const std::vector<IdRange> ids = partition.ids_of_worker(worker);
          const auto touch = [](const IdRange& a, const IdRange& b) { return a.end() >= b.first; };
          EXPECT_EQ(std::ranges::adjacent_find(ids, touch), ids.end());
          for_each_id(ids, [&](LpId lp) {
            ++owners[lp];
            EXPECT_TRUE(partition.is_local(lp) && partition.rank_of(lp) == rank && partition.worker_of(lp) == worker);
            EXPECT_LT(partition.slot_of(lp), Slot{partition.slots()});
            slots.insert(partition.slot_of(lp));
          });
        }
        EXPECT_EQ(slots.size(), partition.slots());
      }
      EXPECT_EQ(std::ranges::count(owners, 1), lps);
    }
  }
}

}  // namespace
}  // namespace tw::engine
