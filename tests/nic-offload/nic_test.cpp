// The card: the three-state flag, escalation, ticks and the watchdog.
#include <gtest/gtest.h>

#include <bit>
#include <functional>
#include <set>
#include <thread>

#include "nic-offload/nap_length.hpp"
#include "nic-offload/tick_policy.hpp"
#include "nic-offload/watchdog.hpp"

namespace tw::nic {
namespace {

/// A clock on a 32-bit bus, as on the paper's card. The other side may run between the halves of an access.
class TwoWordClock {
 public:
  inline static std::function<void()> between_halves;
  inline static std::vector<double> values_read;

  TwoWordClock& operator=(double value) {
    high_ = std::bit_cast<std::uint64_t>(value) >> 32;
    interleave();
    low_ = std::bit_cast<std::uint64_t>(value) & UINT32_MAX;
    return *this;
  }
  explicit operator double() const {
    const std::uint64_t high = high_;
    interleave();
    return values_read.emplace_back(std::bit_cast<double>(high << 32 | low_));
  }

 private:
  static void interleave() {
    if (between_halves) std::exchange(between_halves, nullptr)();
  }

  std::uint64_t high_ = 0;
  std::uint64_t low_ = 0;
};

/// A worker that arms one event after another, each at a time whose halves both differ from all others'.
class Arming {
 public:
  using Slots = BasicWatchSlots<TwoWordClock>;

  /// With `two_states`, the worker itself turns the flag OFF, as it would if there were no SHUT_DOWN.
  explicit Arming(bool two_states) : two_states_(two_states) { TwoWordClock::values_read.clear(); }

  void next_event() {
    if (armed_) slots.stop_checking();
    if (two_states_) slots.end_pass();
    time_ += 1.0000001;
    written_.insert(time_);
    armed_ = slots.start_checking(time_) != nullptr;
  }
  [[nodiscard]] bool any_read_was_torn() const {
    return std::ranges::any_of(TwoWordClock::values_read, [&](double value) { return !written_.contains(value); });
  }

  Slots slots;

 private:
  bool two_states_;
  bool armed_ = false;
  double time_ = 0;
  std::set<double> written_;
};

/// The paper's race: the worker moves on by `during` events between the halves of a peek's read.
bool tears(bool two_states, std::size_t before, std::size_t during) {
  Arming worker{two_states};
  for (std::size_t i = 0; i <= before; ++i) {
    worker.slots.end_pass();
    worker.next_event();
  }
  TwoWordClock::between_halves = [&] {
    for (std::size_t i = 0; i < during; ++i) worker.next_event();
  };
  worker.slots.peek(0);
  EXPECT_EQ(TwoWordClock::values_read.size(), 1);
  return worker.any_read_was_torn();
}

TEST(WatchSlots, TheClockCannotTearWhateverTheWorkerDoesDuringAPeek) {
  for (std::size_t before = 0; before < 2 * WatchSlots::kSlots; ++before) {
    for (std::size_t during = 0; during < 4 * WatchSlots::kSlots; ++during) EXPECT_FALSE(tears(false, before, during));
  }
}

TEST(WatchSlots, TheClockWouldTearWithTwoStates) { EXPECT_TRUE(tears(true, 0, WatchSlots::kSlots)); }

TEST(WatchSlots, APeekDuringAWriteReadsNothing) {
  Arming worker{false};
  for (std::size_t i = 0; i < 4 * WatchSlots::kSlots; ++i) {
    TwoWordClock::between_halves = [&] {
      EXPECT_FALSE(worker.slots.peek(0));
      worker.slots.end_pass();
    };
    worker.next_event();
    ASSERT_FALSE(TwoWordClock::between_halves) << "no slot was written";
  }
  EXPECT_TRUE(TwoWordClock::values_read.empty());
}

TEST(WatchSlots, RaisesTheFlagForMessagesThatAreNotLater) {
  WatchSlots slots;
  EXPECT_FALSE(slots.peek(0));
  ASSERT_NE(slots.start_checking(5), nullptr);
  EXPECT_FALSE(slots.peek(5.5));
  EXPECT_FALSE(slots.check_causality_inconsistency());
  EXPECT_TRUE(slots.peek(5));
  EXPECT_TRUE(slots.check_causality_inconsistency());
  slots.stop_checking();
  EXPECT_FALSE(slots.peek(1));
}

TEST(WatchSlots, AWorkerRunsUnwatchedRatherThanWait) {
  WatchSlots slots;
  for (std::size_t i = 0; i < WatchSlots::kSlots; ++i) {
    ASSERT_NE(slots.start_checking(1), nullptr);
    slots.stop_checking();
  }
  EXPECT_EQ(slots.start_checking(1), nullptr);
  slots.end_pass();
  EXPECT_NE(slots.start_checking(1), nullptr);
}

class PortTest : public testing::Test, protected Clock, protected preempt::Line {
 protected:
  PortTest() { port_.connect(this, &guards_); }

  std::int64_t now_ns() override { return now_ns_; }
  void interrupt() override { ++interrupts_; }
  void set_tick_period(std::int64_t /*period_ns*/) override {}

  /// How many interrupts a conflict draws, `elapsed_ns` into an event.
  int conflict(std::int64_t expected_ns, std::int64_t elapsed_ns, double scale = 1) {
    port_.idle_flag();
    port_.end_pass();
    const Port::Flag& flag = port_.arm({5, now_ns_, expected_ns, scale});
    now_ns_ += elapsed_ns;
    port_.check(6);
    EXPECT_EQ(flag.load(), 0);
    port_.check(4);
    EXPECT_EQ(flag.load(), 1);
    EXPECT_TRUE(port_.peek(4));
    port_.disarm();
    return interrupts_.exchange(0);
  }

  std::int64_t now_ns_ = 0;
  std::atomic<int> interrupts_{0};
  std::atomic<std::uint32_t> guards_{0};
  Port port_{*this, {true, 100, 200}, true};
};

TEST_F(PortTest, InterruptsOnlyWhereEnoughIsLeft) {
  EXPECT_EQ(conflict(1000, 0), 1);
  EXPECT_EQ(conflict(1000, 799), 1);
  EXPECT_EQ(conflict(1000, 800), 0) << "too little left";
  EXPECT_EQ(conflict(100, 0), 0) << "too short";
  EXPECT_EQ(conflict(1000, 1001), 1) << "overdue";
  EXPECT_EQ(conflict(10, 101), 1) << "overdue";
  guards_ = 1;
  EXPECT_EQ(conflict(1000, 0), 0) << "the flag squashes it as it leaves the guard";
  EXPECT_EQ(port_.ipis_sent(), 4);
}

TEST_F(PortTest, TheEventScalesBothThresholds) {
  EXPECT_EQ(conflict(100, 39, 0.3), 1);
  EXPECT_EQ(conflict(100, 41, 0.3), 0);
  EXPECT_EQ(conflict(1000, 0, 5), 0);
  EXPECT_EQ(conflict(10, 499, 5), 0);
  EXPECT_EQ(conflict(10, 501, 5), 1);
}

TEST_F(PortTest, SendsOneInterruptHoweverManyThreadsSeeTheConflict) {
  for (int event = 0; event < 50; ++event) {
    port_.arm({5, 0, 1000});
    {
      std::vector<std::jthread> senders(4);
      for (std::jthread& sender : senders) sender = std::jthread{[&] { port_.check(1); }};
    }
    port_.disarm();
    ASSERT_EQ(interrupts_.exchange(0), 1);
  }
}

TEST_F(PortTest, TheWatchdogForcesOnlyALongStretchInTheLoop) {
  Watchdog watchdog;
  watchdog.watch(port_);
  const Port::Flag& flag = port_.idle_flag();
  watchdog.look(0, 40);
  EXPECT_FALSE(watchdog.look(1000, 40)) << "not in its loop";
  port_.beat();
  watchdog.look(1000, 40);
  EXPECT_FALSE(watchdog.look(1039, 40));
  EXPECT_EQ(flag.load(), 0);
  EXPECT_TRUE(watchdog.look(1040, 40));
  EXPECT_EQ(flag.load(), 1);
  EXPECT_EQ(interrupts_.load(), 1);
}

TEST_F(PortTest, TheWatchdogLeavesTimeBetweenInterruptsHoweverOftenItLooks) {
  Watchdog watchdog;
  watchdog.watch(port_);
  port_.beat();
  const auto interrupts_between = [&](std::int64_t from_ns, std::int64_t until_ns) {
    for (std::int64_t now_ns = from_ns; now_ns < until_ns; now_ns += 1000) watchdog.look(now_ns, 1000);
    return interrupts_.exchange(0);
  };
  EXPECT_EQ(interrupts_between(0, 1'000'000), 20);
  EXPECT_EQ(interrupts_between(1'000'000'000, 1'100'000'000), 25);
}

TEST(NapLength, GrowsWithTheSquareRootOfTheEventsLength) {
  EXPECT_NEAR(nap_length_ns(250'000), 200'000, 1);
  EXPECT_NEAR(nap_length_ns(1'000'000), 400'000, 1);
  EXPECT_NEAR(nap_length_ns(4'000'000), 800'000, 1);
  EXPECT_EQ(nap_length_ns(1'000'000'000), 4'000'000) << "the upper limit";
  EXPECT_EQ(nap_length_ns(159'000), 4'000'000) << "the nap would outlast the event";
  EXPECT_LT(nap_length_ns(161'000), 161'000);
}

TEST(TickPolicy, FollowsEquation2) {
  const auto ticks = [](double alpha, std::int64_t event_ns, std::uint32_t mode_switches) {
    TickPolicy policy{100, alpha};
    policy.sample(1'000'000, 1);
    for (int i = 0; i < 2000; ++i) policy.sample(event_ns, mode_switches);
    return policy.wanted_period_ns() == 100;
  };
  EXPECT_TRUE(ticks(0, 1010, 10));
  EXPECT_FALSE(ticks(0, 990, 10));
  EXPECT_TRUE(ticks(-0.5, 510, 10));
  EXPECT_FALSE(ticks(-0.5, 490, 10));
  EXPECT_TRUE(ticks(-1, 1, 1000));
  EXPECT_TRUE(ticks(0, 101, 0));
}

}  // namespace
}  // namespace tw::nic
