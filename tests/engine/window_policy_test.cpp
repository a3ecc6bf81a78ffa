// The controllers of safe windows, fed with numbers.
#include "engine/run/window_policy.hpp"

#include <gtest/gtest.h>

#include <random>

#include "engine/gvt/safe_time.hpp"

namespace tw::engine {
namespace {

Key at(Time time) { return {time, 0, 0, Key::pack(0, Kind::event)}; }

template <class Draw>
ShortestDelays delays_of(int count, Draw draw) {
  ShortestDelays delays;
  for (int i = 0; i < count; ++i) delays.add(draw());
  return delays;
}

TEST(ShortestDelays, GuessAFloorAndNoneWhereThereIsNone) {
  std::mt19937_64 random{1};
  std::exponential_distribution<double> exponential;
  EXPECT_EQ(ShortestDelays{}.lookahead(), kNever);
  EXPECT_EQ(delays_of(100, [] { return 2.5; }).lookahead(), 2.5);
  int without_floor = 0;
  for (int trial = 0; trial < 200; ++trial) {
    const Time guess = delays_of(1000, [&] { return 1 + exponential(random); }).lookahead();
    EXPECT_NEAR(guess, 0.99, 0.015);
    without_floor += delays_of(1000, [&] { return exponential(random); }).lookahead() > 0 ? 1 : 0;
  }
  EXPECT_LE(without_floor, 5);
}

TEST(SafeTime, IsTheWindowAboveTheFloorAndNeverPassesAnUndeliveredMessage) {
  SafeTime safe{2, kNever};
  safe.advance({.floor = at(10), .least_undelivered = 11});
  EXPECT_EQ(safe.before(), 11);
  safe.advance({.floor = at(10)});
  EXPECT_EQ(safe.before(), 12);
  safe.advance({.floor = at(10), .least_undelivered = 11.5});
  EXPECT_EQ(safe.before(), 12);
}

TEST(SafeTime, ClosesPastEveryEventThatWasAllowed) {
  SafeTime safe{2, kNever};
  safe.advance({.floor = at(10)});
  safe.close(at(10));
  safe.advance({.floor = at(11.5)});
  safe.close(at(11.5));
  EXPECT_EQ(safe.before(), 12);
  EXPECT_FALSE(safe.is_over(at(11.5)));
  EXPECT_TRUE(safe.is_over(at(12)));

  // The event at GVT may run whatever the safe time is.
  SafeTime at_gvt{2, kNever};
  at_gvt.close(at(10));
  EXPECT_FALSE(at_gvt.is_over(at(10)));
}

/// A made-up run on two workers.
class WindowPolicyTest : public testing::Test {
 protected:
  static constexpr std::int64_t kStepNs = 1'000'000;

  WindowPolicyTest() { policy_.begin(progress_.now_ns); }

  void play(double seconds) {
    for (int step = 0; step < static_cast<int>(seconds * 1e9 / kStepNs); ++step) {
      const auto events = static_cast<std::uint64_t>((plan_.window > 0 ? bare_rate_ : logged_rate_) * kStepNs);
      progress_.now_ns += kStepNs;
      progress_.committed += events;
      progress_.running.add({kStepNs, static_cast<std::int64_t>(useful_share_ * kStepNs)});
      progress_.gvt += static_cast<Time>(events) / events_per_time_;
      (plan_.window > 0 ? bare_ns_ : logged_ns_) += kStepNs;
      const bool pauses = policy_.wants_pause(progress_, delays_of(8, [&] { return delay_; }), 2);
      if (pauses || progress_.gvt >= plan_.until) pause();
    }
  }
  void pause() {
    survey_.held_ns = plan_.window > 0 ? held_share_ : 0;
    plan_ = policy_.plan(progress_, survey_);
    survey_.has_copy = plan_.window > 0 && (survey_.has_copy || plan_.copies);
    if (!plan_.copies) return;
    progress_.now_ns += copy_ns_;
    copying_ns_ += copy_ns_;
    copied_ = progress_;
    policy_.note_copy(true, progress_.now_ns, copy_ns_, survey_.bytes);
  }
  void surprise() {
    if (plan_.window == 0) return;
    policy_.note_recovery(progress_.now_ns, progress_.gvt, survey_.has_copy);
    progress_ = survey_.has_copy ? WindowPolicy::Progress{progress_.now_ns, copied_.gvt, copied_.committed}
                                 : WindowPolicy::Progress{progress_.now_ns};
    pause();
  }
  [[nodiscard]] double share_of_run(std::int64_t ns) const {
    return static_cast<double>(ns) / static_cast<double>(progress_.now_ns);
  }

  WindowPolicy policy_;
  WindowPolicy::Progress progress_{.now_ns = 1};
  WindowPolicy::Progress copied_;
  WindowPolicy::Survey survey_{.awake_ns = 1, .bytes = 30'000'000, .may_restart = true};
  WindowPlan plan_;
  double events_per_time_ = 10'000;
  Time delay_ = 1;
  double logged_rate_ = 0.005;
  double bare_rate_ = 0.01;
  double useful_share_ = 0.5;
  double held_share_ = 0.1;
  std::int64_t copy_ns_ = 10'000'000;
  std::int64_t bare_ns_ = 0;
  std::int64_t logged_ns_ = 0;
  std::int64_t copying_ns_ = 0;
};

TEST_F(WindowPolicyTest, AWindowIsALittleUnderTheLookaheadAndFollowsItDown) {
  play(0.01);
  EXPECT_EQ(plan_.window, 15.0 / 16);
  delay_ = 0.5;
  play(0.001);
  EXPECT_EQ(plan_.window, 7.5 / 16);
  EXPECT_EQ(policy_.figures().lookahead, 0.5);
}

TEST_F(WindowPolicyTest, AWindowOfTooFewEventsIsNotUsedUntilTheShortDelayIsOld) {
  delay_ = 1e-3;
  play(1);
  EXPECT_EQ(bare_ns_, 0);
  delay_ = 1;
  play(4);
  EXPECT_GT(plan_.window, 0);
}

TEST_F(WindowPolicyTest, AWindowIsNoLongerThanAPauseCanWaitFor) {
  delay_ = 1e9;
  play(1);
  EXPECT_NEAR(plan_.window, 5, 0.1);
}

TEST_F(WindowPolicyTest, AWindowOpenedWithinOneInstantCoversOnlyThat) {
  events_per_time_ = kNever;
  play(0.01);
  EXPECT_GT(plan_.window, 0);
  EXPECT_LT(plan_.window, 1e-6);
  events_per_time_ = 10'000;
  play(0.05);
  EXPECT_EQ(plan_.window, 15.0 / 16);
}

TEST_F(WindowPolicyTest, LoggedEventsThatLeaveNothingToGainAreKept) {
  useful_share_ = 0.95;
  play(5);
  EXPECT_EQ(bare_ns_, 0);
}

TEST_F(WindowPolicyTest, TheFasterWayIsKeptWhereWindowsHoldWorkersBack) {
  held_share_ = 0.6;
  bare_rate_ = 0.002;
  play(20);
  EXPECT_LT(share_of_run(bare_ns_), 0.02);
  bare_rate_ = 0.01;
  logged_ns_ = 0;
  play(200);
  EXPECT_LT(share_of_run(logged_ns_), 0.25);
}

TEST_F(WindowPolicyTest, WindowsThatAreSlowerAreLeftThoughTheyHoldLittleBack) {
  bare_rate_ = 0.004;
  play(20);
  EXPECT_LT(share_of_run(bare_ns_), 0.02);
}

TEST_F(WindowPolicyTest, RecoveryPointsCostLittleAndKeepAReplayShort) {
  for (int second = 0; second < 30; ++second) {
    play(1);
    EXPECT_LT(progress_.now_ns - copied_.now_ns, 1'250'000'000);
  }
  EXPECT_LT(share_of_run(copying_ns_), 0.02);
  EXPECT_LT(share_of_run(logged_ns_), 0.01);
}

TEST_F(WindowPolicyTest, WithNoRecoveryPointEventsAreLogged) {
  survey_.may_copy = survey_.may_restart = false;
  play(2);
  EXPECT_EQ(bare_ns_, 0);
}

TEST_F(WindowPolicyTest, TheStartServesOnlyWhileAReplayIsShortOrHasBeenPaidFor) {
  survey_.may_copy = false;
  play(10);
  EXPECT_NEAR(static_cast<double>(bare_ns_), 1e9, 1e8);
  logged_rate_ = 1e-4;
  play(30);
  EXPECT_GT(plan_.window, 0);
}

TEST_F(WindowPolicyTest, AReplayIsBareUpToTheSurpriseAndThenLogged) {
  play(3);
  const Time surprised_at = progress_.gvt;
  surprise();
  EXPECT_GT(plan_.window, 0);
  EXPECT_EQ(plan_.until, surprised_at);
  while (plan_.until != kNever) play(0.001);
  EXPECT_NEAR(progress_.gvt, surprised_at, 1.01);
  EXPECT_EQ(plan_.window, 0);
}

TEST_F(WindowPolicyTest, SurprisesWithoutEndLoseOnlyASmallShareOfTheRun) {
  copy_ns_ = 100'000;
  for (int i = 0; i < 3000; ++i) {
    play(0.01);
    if (plan_.until == kNever) surprise();
  }
  EXPECT_GT(policy_.figures().recoveries, 10U);
  EXPECT_LT(policy_.figures().lost_seconds, 0.1 * 30);
}

}  // namespace
}  // namespace tw::engine
