// Which pool a message comes from. tests/state/numa_guest_test.cpp asks a kernel with two nodes where the pools lie.
#include "engine/queue/mail_pools.hpp"

#include <gtest/gtest.h>

#include <array>

namespace tw::engine {
namespace {

class MailPoolsTest : public testing::Test {
 protected:
  static constexpr std::array kNodes{0, 0, 1, 1, 2};

  MemoryBudget budget_{std::uint64_t{1} << 30};
  /// Rank 0 of two has LPs 0 to 4, one on each worker.
  Partition partition_{10, {0, 2, 5}};
  ChunkPool own_chunks_{budget_};
  PayloadPool own_payloads_{budget_};
};

TEST_F(MailPoolsTest, AWorkerHasOnePoolForEachOtherNode) {
  MailPools mail{kNodes, 0, partition_, budget_};
  const auto chunks = [&](int worker) { return &mail.chunks_for(worker, own_chunks_); };
  EXPECT_EQ(chunks(1), &own_chunks_);
  EXPECT_NE(chunks(2), &own_chunks_);
  EXPECT_EQ(chunks(3), chunks(2));
  EXPECT_NE(chunks(4), chunks(2));
  EXPECT_EQ(chunks(7), chunks(2)) << "a pooled worker";

  const auto payloads = [&](LpId lp) { return &mail.payloads_for(lp, own_payloads_); };
  EXPECT_EQ(payloads(1), &own_payloads_);
  EXPECT_NE(payloads(2), &own_payloads_);
  EXPECT_EQ(payloads(3), payloads(2));
  EXPECT_EQ(payloads(8), &own_payloads_) << "another rank's";
}

TEST_F(MailPoolsTest, AChannelIsAtHomeOnNoNode) {
  MailPools mail{kNodes, kAnyNode, partition_, budget_};
  for (int worker = 0; worker < 5; ++worker) EXPECT_NE(&mail.chunks_for(worker, own_chunks_), &own_chunks_);
}

TEST_F(MailPoolsTest, MailThatHasBeenReadIsReusedAndGoesBackToTheBudget) {
  MailPools mail{kNodes, 0, partition_, budget_};
  for (int round = 0; round < 1000; ++round) {
    EventBag bag;
    for (int event = 0; event < 100; ++event) bag.add({}, mail.chunks_for(2, own_chunks_));
    ChunkPool::return_to_pools(bag.release());
    PayloadPool& payloads = mail.payloads_for(2, own_payloads_);
    payloads.give_back(payloads.take(500), 500);
  }
  EXPECT_EQ(budget_.used(), 64U << 10);
  mail.trim();
  EXPECT_EQ(budget_.used(), 0U);
}

}  // namespace
}  // namespace tw::engine
