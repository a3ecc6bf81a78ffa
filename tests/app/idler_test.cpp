// How an idle thread waits, on a clock that the test moves.
#include "engine/run/idler.hpp"

#include <gtest/gtest.h>
#include <sys/prctl.h>

#include <string>

#include "preempt/interrupter.hpp"

namespace tw::engine {
namespace {

using namespace std::chrono_literals;

struct FakeWaits {
  static inline std::chrono::steady_clock::time_point time{1h};
  static inline std::chrono::microseconds yield_length{0};
  static inline std::string last;

  static std::chrono::steady_clock::time_point now() { return time; }
  static void pause() { last = "spin"; }
  static void yield() {
    last = "yield";
    time += yield_length;
  }
  static void sleep(std::chrono::microseconds /*length*/) { last = "sleep"; }
};

/// What one call does, `gap` after the last, if a yield takes `yield_length`.
std::string step(BasicIdler<FakeWaits>& idler, std::chrono::microseconds gap = 0us,
                 std::chrono::microseconds yield_length = 0us) {
  FakeWaits::time += gap;
  FakeWaits::yield_length = yield_length;
  return idler.wait() ? FakeWaits::last : "nap";
}

TEST(Idler, SpinsThenYieldsThenNaps) {
  BasicIdler<FakeWaits> idler{true};
  for (int i = 0; i < 256; ++i) ASSERT_EQ(step(idler), "spin");
  EXPECT_EQ(step(idler), "yield");
  EXPECT_EQ(step(idler, 5ms), "yield");
  EXPECT_EQ(step(idler, 1us), "nap");
  idler.reset();
  EXPECT_EQ(step(idler), "spin");
}

TEST(Idler, SleepsForAWhileOnlyAfterThreeSlowYieldsCloseTogether) {
  BasicIdler<FakeWaits> idler{false};
  const auto after_work = [&](std::chrono::microseconds work, std::chrono::microseconds yield_length) {
    idler.reset();
    return step(idler, work, yield_length);
  };
  for (int i = 0; i < 5; ++i) EXPECT_EQ(after_work(1ms, 1499us), "yield") << "quick enough";
  for (int i = 0; i < 5; ++i) EXPECT_EQ(after_work(30ms, 1500us), "yield") << "too far apart";
  for (int i = 0; i < 2; ++i) EXPECT_EQ(after_work(29ms, 1500us), "yield");
  EXPECT_EQ(after_work(499ms, 0us), "sleep");
  EXPECT_EQ(after_work(1ms, 0us), "yield");
}

TEST(ThreadWaits, ASleepEndsUnderTicksThatAreShorterThanTheTimersSlack) {
  const auto interrupter = preempt::make_interrupter(preempt::InterrupterKind::signal);
  std::thread{[&] {
    ASSERT_EQ(prctl(PR_SET_TIMERSLACK, 100'000'000), 0);
    const auto line = interrupter->attach();
    line->set_tick_period(1'000'000);
    // With the fault, this never returns.
    for (int i = 0; i < 20; ++i) ThreadWaits::sleep(5ms);
  }}.join();
}

}  // namespace
}  // namespace tw::engine
