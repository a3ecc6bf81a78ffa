#include "engine/lp/partition.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

namespace tw::engine {
namespace {

TEST(Partition, GivesRanksEqualBlocksOfIds) {
  const Partition middle{10, {.rank = 1, .ranks = 3}};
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
      Placement placement{.unit_bits = static_cast<int>(random() % 3), .worker_of_unit = {}};
      for (LpId first = 0; first < lps; first += 1U << placement.unit_bits)
        placement.worker_of_unit.push_back(random() % (ranks * kWorkers));
      std::vector<int> owners(lps);
      for (int rank = 0; rank < ranks; ++rank) {
        Partition partition{lps, {rank, ranks, kWorkers}, placement};
        for (LpId lp = 0; lp < lps; ++lp) {
          const int worker = static_cast<int>(placement.worker_of(lp));
          ASSERT_EQ(partition.rank_of(lp), worker / kWorkers);
          ASSERT_EQ(partition.worker_of(lp), worker / kWorkers == rank ? worker % kWorkers : Partition::kOtherRank);
        }
        Assignment assignment{std::vector<std::uint16_t>(partition.groups()), kWorkers};
        for (std::uint16_t& worker : assignment.worker_of_group) worker = random() % kWorkers;
        partition.assign(assignment);

        std::set<Slot> slots;
        for (int worker = 0; worker < kWorkers; ++worker) {
          const std::vector<IdRange> ids = partition.ids_of_workers(worker, worker + 1);
          const auto touch = [](const IdRange& a, const IdRange& b) { return a.end() >= b.first; };
          EXPECT_EQ(std::ranges::adjacent_find(ids, touch), ids.end());
          for_each_id(ids, [&](LpId lp) {
            ++owners[lp];
            EXPECT_TRUE(partition.is_local(lp) && partition.rank_of(lp) == rank && partition.worker_of(lp) == worker);
            EXPECT_LT(partition.slot_of(lp), Slot{partition.slots()});
            slots.insert(partition.slot_of(lp));
          });
        }
        EXPECT_EQ(slots.size(), count_ids(partition.local_ids()));
      }
      EXPECT_EQ(std::ranges::count(owners, 1), lps);
    }
  }
}

TEST(Partition, NoGroupPartsTheLpsOfOneHint) {
  constexpr LpId kLps = 50'000;
  std::vector<std::uint32_t> hints;
  for (LpId lp = 0; lp < kLps; ++lp) hints.push_back(lp % 999);
  const Partition partition{kLps, {.threads = 2}, {0, std::vector<std::uint32_t>(kLps)}, hints};
  EXPECT_EQ(partition.groups(), 999U);
  for (LpId lp = 0; lp < kLps; ++lp) ASSERT_EQ(partition.group_of(lp), partition.group_of(lp % 999));
}

}  // namespace
}  // namespace tw::engine
