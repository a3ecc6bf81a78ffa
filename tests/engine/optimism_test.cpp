#include "engine/worker/optimism.hpp"

#include <gtest/gtest.h>

namespace tw::engine {
namespace {

class OptimismTest : public testing::Test {
 protected:
  /// Periods in which the worker is held back for half of the time.
  void pass(int periods, double waste, double event_ns, bool ties) {
    constexpr std::uint64_t kEvents = 100'000;
    const auto undone = static_cast<std::uint64_t>(waste * kEvents);
    for (int period = 0; period < periods; ++period) {
      if (ties) optimism_.note_held_tie();
      totals_.now_ns += 10'000'000;
      totals_.held_back_ns += 5'000'000;
      totals_.processed += kEvents;
      totals_.undone += undone;
      totals_.committed += kEvents - undone;
      totals_.gvt += static_cast<Time>(kEvents - undone);
      optimism_.adapt(totals_, event_ns);
    }
  }

  /// A few events, and then a pause that takes back all but one. Its GVT results begin again with no GVT.
  void run_briefly_and_pause() {
    constexpr std::uint64_t kEvents = 10;
    Optimism::Totals before_a_valid_round = totals_;
    before_a_valid_round.gvt = 0;
    optimism_.adapt(before_a_valid_round, 50);
    totals_.now_ns += 1'000;
    totals_.processed += kEvents;
    totals_.undone += kEvents - 1;
    ++totals_.committed;
    ++totals_.gvt;
    optimism_.pause(totals_);
    totals_.now_ns += 1'000'000;
    optimism_.resume(totals_);
  }

  Optimism optimism_{false, false};
  Optimism::Totals totals_;
};

TEST_F(OptimismTest, TheWindowGrowsWhileNothingIsUndoneAndShrinksWhenMuchIs) {
  pass(30, 0, 50, false);
  EXPECT_EQ(optimism_.window(), 4096);
  pass(30, 0, 20'000, false);
  EXPECT_EQ(optimism_.window(), 16384);
  pass(30, 0.9, 50, false);
  EXPECT_EQ(optimism_.window(), 2);
}

TEST_F(OptimismTest, CostlyCoastingShrinksItThoughLittleIsUndone) {
  pass(30, 0.001, 50, false);
  EXPECT_EQ(optimism_.window(), 4096);
  for (int period = 0; period < 30; ++period) {
    totals_.coasting_ns += 4'500'000;
    pass(1, 0.001, 50, false);
  }
  EXPECT_EQ(optimism_.window(), 2);
}

TEST_F(OptimismTest, PausesThatLeaveNoRoomForAPeriodStillShrinkIt) {
  for (int pause = 0; pause < 1000; ++pause) run_briefly_and_pause();
  EXPECT_EQ(optimism_.window(), 2);
}

TEST_F(OptimismTest, ARarePauseChangesNothing) {
  pass(30, 0, 50, false);
  totals_.processed += 100'000;
  totals_.undone += 100'000;
  optimism_.pause(totals_);
  // Meanwhile a single worker may run, and log nothing.
  totals_.gvt += 1e9;
  optimism_.resume(totals_);
  pass(1, 0, 50, false);
  EXPECT_EQ(optimism_.window(), 4096);
}

TEST_F(OptimismTest, OnlyTiesThatCostNothingRaiseTheCount) {
  pass(30, 0, 50, false);
  const std::size_t usual = optimism_.most_uncommitted();
  EXPECT_LT(usual, 20'000U);
  pass(10, 0, 50, true);
  EXPECT_GT(optimism_.most_uncommitted(), 500'000U);
  optimism_.halve_lead();
  EXPECT_LT(optimism_.most_uncommitted(), usual);
  pass(30, 0.9, 50, true);
  EXPECT_LT(optimism_.most_uncommitted(), 20U);
}

TEST_F(OptimismTest, ABurstOfEqualTimestampsDoesNotCollapseTheWindow) {
  pass(30, 0, 50, false);
  const auto burst = [&](Time advance) {
    totals_.now_ns += 10'000'000;
    totals_.processed += 100'000;
    totals_.committed += 100'000;
    totals_.gvt += advance;
    optimism_.adapt(totals_, 50);
  };
  for (int period = 0; period < 10; ++period) burst(0);
  EXPECT_EQ(optimism_.window(), 4096);
  // The period in which the burst ends has one ordinary event.
  burst(1);
  EXPECT_EQ(optimism_.window(), 512);
}

TEST_F(OptimismTest, TheWindowFollowsAModelWhoseEventsGrowDenser) {
  pass(30, 0, 50, false);
  for (int period = 0; period < 20; ++period) {
    totals_.gvt -= 100'000 - 1;
    pass(1, 0, 50, false);
  }
  EXPECT_NEAR(optimism_.window(), 4096e-5, 1e-4);
}

TEST_F(OptimismTest, AWorkerWhoseWorkIsAllUndoneWaitsUntilSomethingCommits) {
  pass(30, 0.95, 50, false);
  EXPECT_FALSE(optimism_.suspended());
  pass(1, 1, 50, false);
  EXPECT_TRUE(optimism_.suspended());
  optimism_.adapt(totals_, 50);
  EXPECT_TRUE(optimism_.suspended());
  ++totals_.committed;
  optimism_.adapt(totals_, 50);
  EXPECT_FALSE(optimism_.suspended());
}

}  // namespace
}  // namespace tw::engine
