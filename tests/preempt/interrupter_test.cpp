#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <thread>

#include "preempt/tick_governor.hpp"
#include "preempt/walk_pacer.hpp"
#include "tests/preempt/rig.hpp"

namespace tw::preempt {
namespace {

using InterrupterTest = Rig;

TEST_F(InterrupterTest, AutomaticIsTheModuleOnlyIfThatCanBeHad) {
  std::string_view expected = "kmod";
  try {
    make_interrupter(InterrupterKind::kmod);
  } catch (const Unavailable&) {
    expected = "signal";
  }
  EXPECT_EQ(make_interrupter(InterrupterKind::automatic)->name(), expected);
}

TEST_F(InterrupterTest, TicksAreCountedAndStop) {
  line->set_tick_period(100'000);
  EXPECT_EQ(job.run([] { await_ticks(20); }), Exit::returned);
  line->set_tick_period(0);
  std::this_thread::yield();
  const std::uint64_t before = ticks();
  line->interrupt();
  for (const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds{5};
       std::chrono::steady_clock::now() < end;) {
  }
  EXPECT_LE(ticks(), before + 1);  // One may have been on its way.
}

TEST_F(InterrupterTest, OneIpiParksALoop) {
  SKIP_UNDER_TSAN(kDelaysSignals);
  std::atomic<bool> looping{false};
  const std::jthread sender{[&] {
    while (!looping) std::this_thread::yield();
    flag = 1;
    line->interrupt();
  }};
  EXPECT_EQ(job.run([&] {
    looping = true;
    while (zero == 0) {
    }
  }),
            Exit::interrupted);
}

TEST_F(InterrupterTest, AFloodPilesUpNoFrames) {
  SKIP_UNDER_TSAN(kShallowStack);
  const std::jthread sender{[this](const std::stop_token& stop) {
    while (!stop.stop_requested()) line->interrupt();
  }};
  press();
  flag = 0;
  // With the stack nearly full, a few dozen frames would overflow it.
  Exit exit = job.run([this] {
    std::array<volatile char, 8 << 20> filler;
    filler[0] = 0;
    flag = 1;
    while (filler[0] == 0) {
    }
  });
  for (int i = 0; i < 5000 && exit == Exit::interrupted; ++i) exit = job.resume();
  EXPECT_EQ(exit, Exit::interrupted) << job.cause();
}

TEST_F(InterrupterTest, ASystemCallIsRestarted) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const std::jthread writer{[&] {
    for (int i = 0; i < 20; ++i) {
      line->interrupt();
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    EXPECT_EQ(write(ends[1], "x", 1), 1);
    close(ends[1]);
  }};
  press();
  char byte = 0;
  EXPECT_EQ(read(ends[0], &byte, 1), 1);
  close(ends[0]);
}

/// The period after many ticks, of which one in `every` comes `gap_ns` after the last.
std::int64_t settled_period_ns(std::int64_t gap_ns, int every) {
  TickGovernor governor;
  std::int64_t period_ns = 20'000;
  for (int i = 0; i < 10'000; ++i) {
    const auto missed = static_cast<int>(i % every == 0 ? (gap_ns - 1) / period_ns : 0);
    if (governor.should_slow(period_ns, missed)) period_ns *= 2;
  }
  return period_ns;
}

TEST(TickGovernor, SlowsCostlyTicksButNotAThreadThatSharesItsCore) {
  EXPECT_EQ(settled_period_ns(70'000, 1), 80'000);
  EXPECT_EQ(settled_period_ns(30'000, 4), 40'000);
  EXPECT_EQ(settled_period_ns(30'000, 20), 20'000);
  EXPECT_EQ(settled_period_ns(4'000'000, 1), 20'000);
}

struct ManualClock {
  using time_point = std::chrono::steady_clock::time_point;
  static inline time_point time{std::chrono::hours{1}};
  static time_point now() { return time; }
};

TEST(WalkPacer, PausesInProportionToTheFramesWalked) {
  BasicWalkPacer<ManualClock> pacer;
  const auto pause_ns = [&] {
    int ns = 0;
    for (; !pacer.may_walk(); ns += 100) ManualClock::time += std::chrono::nanoseconds{100};
    return ns;
  };
  EXPECT_EQ(pause_ns(), 0);
  pacer.found_unsafe(10);
  EXPECT_EQ(pause_ns(), 40'000);
  for (const int limit : {256, 1024, 4096}) {
    EXPECT_EQ(pacer.frame_limit(), limit);
    pacer.hit_limit();
    EXPECT_EQ(pause_ns(), 600 * limit);
  }
  pacer.found_unsafe(10);
  pacer.end_pause();
  EXPECT_EQ(pause_ns(), 0);
}

TEST(SignalInterrupter, WorksOnAThreadThatInheritedAFullMask) {
  const auto interrupter = make_interrupter(InterrupterKind::signal);
  std::thread{[&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    const FaultCapture capture;
    const auto line = interrupter->attach();
    line->set_tick_period(1);
    while (this_thread.ticks < 100) {
    }
    EXPECT_EQ(Job{}.run([] { __builtin_trap(); }), Exit::failed);
  }}.join();
}

}  // namespace
}  // namespace tw::preempt
