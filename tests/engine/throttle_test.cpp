#include "engine/worker/throttle.hpp"

#include <gtest/gtest.h>

namespace tw::engine {
namespace {

Key key_at(Time time) { return {time, 0, 0, Key::pack(0, Kind::event)}; }

class ThrottleTest : public testing::Test {
 protected:
  /// Teaches the throttle that an event takes one unit of time, and sets GVT to 1000.
  ThrottleTest() {
    throttle_.resume({ExecutionMode::optimistic, kSpeculationBytes}, {});
    throttle_.adapt({}, {.now_ns = 1, .processed = 1000, .committed = 1000, .gvt = 1000}, 50);
    input_.gvt_result = {.gvt = key_at(1000), .horizon = 1000};
    input_.next = key_at(1001);
  }

  void expect_only_the_event_at_gvt(HoldReason reason) {
    const Bound bound = throttle_.bound(input_);
    EXPECT_TRUE(bound.allows(key_at(1000)) && !bound.batch.spent());
    EXPECT_FALSE(bound.allows(just_after(key_at(1000))));
    EXPECT_EQ(bound.reason, reason);
  }

  static constexpr std::uint64_t kSpeculationBytes = 100'000;
  Throttle throttle_{false, false};
  Throttle::Input input_;
};

TEST_F(ThrottleTest, TheWindowBeginsAtTheHorizon) {
  const Bound bound = throttle_.bound(input_);
  EXPECT_TRUE(bound.allows(key_at(1100)));
  EXPECT_FALSE(bound.allows(key_at(1105)));
  EXPECT_EQ(bound.reason, HoldReason::window);
  input_.gvt_result.horizon = 1010;
  EXPECT_TRUE(throttle_.bound(input_).allows(key_at(1105)));
}

TEST_F(ThrottleTest, ABatchOfBareEventsEndsStrictlyBelowTheSafeTimeAndCoversPartOfTheWindow) {
  throttle_.resume({.mode = ExecutionMode::safe_window, .window = 10}, {});
  input_.gvt_result.safe_before = 1010;
  EXPECT_TRUE(throttle_.bound(input_).allows(key_at(1004)));
  EXPECT_FALSE(throttle_.bound(input_).allows(key_at(1006)));
  EXPECT_TRUE(throttle_.has_room(input_.gvt_result, 1001));
  input_.next = key_at(1009);
  EXPECT_TRUE(throttle_.bound(input_).allows(key_at(1009.999)));
  EXPECT_FALSE(throttle_.bound(input_).allows(key_at(1010)));
  EXPECT_FALSE(throttle_.has_room(input_.gvt_result, 1009));
  input_.gvt_result.congested = 1;
  expect_only_the_event_at_gvt(HoldReason::credit);
}

TEST_F(ThrottleTest, AWantOfMemoryOrCreditLeavesOnlyTheEventAtGvt) {
  input_.gvt_result.congested = 1;
  expect_only_the_event_at_gvt(HoldReason::credit);
  input_.gvt_result.short_of_memory = 1;
  expect_only_the_event_at_gvt(HoldReason::memory);
  input_.gvt_result = {.gvt = key_at(1000)};
  throttle_.resume({ExecutionMode::low_memory}, {});
  expect_only_the_event_at_gvt(HoldReason::memory);
}

TEST_F(ThrottleTest, AFullLogLeavesOnlyTheEventAtGvt) {
  input_.oldest_logged = key_at(1000.5);
  input_.logged_events = 1000;
  expect_only_the_event_at_gvt(HoldReason::window);
  input_.logged_events = 1;
  input_.logged_bytes = kSpeculationBytes;
  expect_only_the_event_at_gvt(HoldReason::memory);
}

TEST_F(ThrottleTest, AnEventFarAheadIsRolledBackOnceTheLogIsTwiceFull) {
  input_.oldest_logged = key_at(1050);
  input_.logged_events = 1;
  input_.logged_bytes = kSpeculationBytes;
  const Bound bound = throttle_.bound(input_);
  EXPECT_TRUE(bound.allows(key_at(1049)));
  EXPECT_FALSE(bound.allows(key_at(1050)) || bound.roll_back_oldest);
  input_.logged_bytes *= 2;
  EXPECT_TRUE(throttle_.bound(input_).roll_back_oldest);
  input_.next = key_at(1051);
  EXPECT_FALSE(throttle_.bound(input_).roll_back_oldest);
}

TEST_F(ThrottleTest, TheCheckpointOfAParkedEventRollsNothingBack) {
  input_.logged_bytes = 2 * kSpeculationBytes;
  expect_only_the_event_at_gvt(HoldReason::memory);
  EXPECT_FALSE(throttle_.bound(input_).roll_back_oldest);
}

TEST_F(ThrottleTest, TextThatWaitsForAnEarlierEventLetsThatEventRun) {
  input_.gvt_result.output_backlog = kUnorderedText;
  expect_only_the_event_at_gvt(HoldReason::window);
}

TEST_F(ThrottleTest, OnlyOutputHoldsASequentialWorkerBack) {
  throttle_.resume({ExecutionMode::sequential}, {});
  input_.gvt_result.short_of_memory = 1;
  EXPECT_TRUE(throttle_.bound(input_).allows(key_at(1e300)));
  input_.gvt_result.output_backlog = kUnwrittenText;
  EXPECT_TRUE(throttle_.bound(input_).batch.spent());
  EXPECT_EQ(throttle_.bound(input_).reason, HoldReason::output);
  input_.gvt_result.output_backlog = 0;
  input_.output_queue_full = true;
  EXPECT_TRUE(throttle_.bound(input_).batch.spent());
}

TEST_F(ThrottleTest, CheckpointsAreFreedAtMostEveryTenMillisecondsOfAShortage) {
  const auto frees_at = [&](std::int64_t ms, std::uint16_t is_short) {
    return throttle_.adapt({.short_of_memory = is_short},
                           {.now_ns = ms * 1'000'000, .processed = 1000, .committed = 1000}, 50);
  };
  EXPECT_FALSE(frees_at(100, 0));
  EXPECT_TRUE(frees_at(101, 1));
  EXPECT_FALSE(frees_at(110, 1));
  EXPECT_TRUE(frees_at(112, 1));
}

}  // namespace
}  // namespace tw::engine
