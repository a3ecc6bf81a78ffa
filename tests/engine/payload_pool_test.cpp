#include "engine/host/payload_pool.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <thread>

namespace tw::engine {
namespace {

TEST(PayloadPool, BlocksThatAreOutNeverOverlapAndTrimmingKeepsThem) {
  MemoryBudget budget{UINT64_MAX};
  PayloadPool pool{budget};
  std::mt19937 random{1};
  std::vector<std::pair<std::span<std::byte>, std::byte>> out;
  const auto give_any = [&] {
    std::swap(out[random() % out.size()], out.back());
    const auto [block, mark] = out.back();
    EXPECT_EQ(std::ranges::count(block, mark), std::ssize(block));
    random() % 2 == 0 ? pool.give(block.data(), block.size()) : pool.give_back(block.data(), block.size());
    out.pop_back();
  };
  for (int step = 0; step < 20'000; ++step) {
    if (step % 1000 == 0) pool.trim();
    if (!out.empty() && random() % 5 < 2) {
      give_any();
      continue;
    }
    const std::size_t bytes = 1 + random() % PayloadPool::kMaxBytes;
    out.emplace_back(std::span{pool.take(bytes), bytes}, static_cast<std::byte>(step));
    std::ranges::fill(out.back().first, out.back().second);
  }
  while (!out.empty()) give_any();
  EXPECT_GT(budget.used(), 0U);
  pool.trim();
  EXPECT_EQ(budget.used(), 0U);
}

TEST(PayloadPool, AFlowToAnotherThreadNeedsNoNewMemory) {
  MemoryBudget budget{UINT64_MAX};
  PayloadPool pool{budget};
  std::uint64_t used_after_first = 0;
  for (int round = 0; round < 50; ++round) {
    std::vector<std::byte*> blocks(100);
    for (std::byte*& block : blocks) block = pool.take(1000);
    std::jthread{[&] {
      for (std::byte* block : blocks) pool.give_back(block, 1000);
    }}.join();
    if (round == 0) used_after_first = budget.used();
  }
  EXPECT_EQ(budget.used(), used_after_first);
}

}  // namespace
}  // namespace tw::engine
