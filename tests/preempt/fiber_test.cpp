#include <array>
#include <cerrno>
#include <cfenv>
#include <string>
#include <vector>

#include "tests/preempt/rig.hpp"

namespace tw::preempt {
namespace {

using FiberTest = Rig;
constexpr std::size_t kMiB = std::size_t{1} << 20;

TEST_F(FiberTest, ParksInPlatformModeAndResumesInApplicationMode) {
  int step = 0;
  ASSERT_EQ(job.run([&] {
    step = 1;
    yield_if_safe();
    step = in_application() ? 2 : -1;
  }),
            Exit::interrupted);
  EXPECT_EQ(step, 1);
  EXPECT_FALSE(in_application());
  EXPECT_EQ(this_thread.fiber, nullptr);
  EXPECT_EQ(job.resume(), Exit::returned);
  EXPECT_EQ(step, 2);
}

TEST_F(FiberTest, SeveralAreParkedAndResumeInAnyOrder) {
  std::array<Job, 3> jobs;
  std::array<int, 3> order{};
  int finished = 0;
  for (int i = 0; i < 3; ++i) {
    ASSERT_EQ(jobs[i].run([&, i] {
      yield_if_safe();
      order[finished++] = i;
    }),
              Exit::interrupted);
  }
  for (const int i : {1, 0, 2}) EXPECT_EQ(jobs[i].resume(), Exit::returned);
  EXPECT_EQ(order, (std::array{1, 0, 2}));
}

TEST_F(FiberTest, ADropRunsNoDestructor) {
  bool destroyed = false;
  const auto handler = [&] {
    const std::unique_ptr<bool, void (*)(bool*)> mark{&destroyed, [](bool* it) { *it = true; }};
    yield_if_safe();
  };
  ASSERT_EQ(Job{}.run(handler), Exit::interrupted);
  ASSERT_EQ(job.run(handler), Exit::interrupted);
  EXPECT_EQ(job.run([] {}), Exit::returned);
  EXPECT_FALSE(destroyed);
}

TEST_F(FiberTest, PollParksOnlyWhileTheFlagIsRaised) {
  EXPECT_EQ(job.run(poll), Exit::returned);
  flag = 1;
  EXPECT_EQ(job.run(poll), Exit::interrupted);
  poll();  // Off a fiber there is nothing to park.
}

TEST_F(FiberTest, AnEngineCallIsLeftOnlyOnTheWayOut) {
  press();
  int step = 0;
  int parks_after = 0;
  Exit exit = job.run([&] {
    const PlatformScope scope;
    step = 1;
    await_ticks(50);
    yield_if_safe();
    line->set_tick_period(0);
    step = 2;
  });
  for (; exit == Exit::interrupted; exit = job.resume()) {
    EXPECT_NE(step, 1);
    parks_after += step == 2 ? 1 : 0;
  }
  EXPECT_GE(parks_after, 1);
}

TEST_F(FiberTest, TheLastGuardLeftHonoursTheRequest) {
  int step = 0;
  ASSERT_EQ(job.run([&] {
    enter_guard();
    enter_guard();
    press();
    await_ticks(50);
    leave_guard();
    line->set_tick_period(0);
    step = 1;
    leave_guard();
    step = 2;
  }),
            Exit::interrupted);
  EXPECT_EQ(step, 1);
}

bool rounds(int mode) {
  // On x86-64 the call reads only the x87 unit, and the sum shows the other.
  const volatile double tiny = 1e-30;
  return std::fegetround() == mode && (1 + tiny > 1) == (mode == FE_UPWARD);
}

TEST_F(FiberTest, ErrnoAndRoundingBelongToEachSide) {
  SKIP_UNDER_TSAN(kDelaysSignals);
  for (const bool by_tick : {false, true}) {
    bool kept = false;
    ASSERT_EQ(job.run([&] {
      if (by_tick) line->set_tick_period(kFastTickNs);
      std::fesetround(FE_UPWARD);
      errno = EDOM;
      volatile double huge = 1e300;
      huge = huge * huge;
      flag = 1;
      while (flag != 0) {
        if (!by_tick) poll();
      }
      kept = errno == EDOM && rounds(FE_UPWARD) && std::fetestexcept(FE_OVERFLOW) != 0;
      std::fesetround(FE_TONEAREST);
    }),
              Exit::interrupted);
    EXPECT_TRUE(rounds(FE_TONEAREST));
    errno = ENOENT;
    std::feclearexcept(FE_ALL_EXCEPT);
    flag = 0;
    ASSERT_EQ(job.resume(), Exit::returned);
    EXPECT_TRUE(kept);
  }
}

void trap_amid_floating_point() {
#if defined(__x86_64__)
  asm volatile("fld1; fld1; fld1; fld1; std");
#endif
  __builtin_trap();
}

TEST_F(FiberTest, FloatingPointIsSaneAfterADropOrAFault) {
  for (void (*leave)() : {+[] { yield_if_safe(); }, trap_amid_floating_point}) {
    for (int i = 0; i < 3; ++i) {
      ASSERT_NE(job.run([&] {
        std::fesetround(FE_UPWARD);
        leave();
      }),
                Exit::returned);
    }
    bool sane = false;
    const volatile long double three = 3;
    job.run([&] { sane = rounds(FE_TONEAREST) && three * three == 9; });
    EXPECT_TRUE(sane && rounds(FE_TONEAREST));
  }
}

TEST_F(FiberTest, RunsFromInsideACatchBlock) {
  try {
    throw 1;
  } catch (int) {
    EXPECT_EQ(job.run(yield_if_safe), Exit::interrupted);
    EXPECT_EQ(job.run([] { fail("no"); }), Exit::failed);
    EXPECT_TRUE(std::current_exception());
  }
}

TEST_F(FiberTest, ALongCauseIsCutShort) {
  const std::string cause(10'000, 'x');
  ASSERT_EQ(job.run([&] { fail(cause); }), Exit::failed);
  EXPECT_EQ(job.cause(), std::string(4093, 'x') + "...");
}

TEST_F(FiberTest, EightMiBAreThereEvenUnderTicks) {
  SKIP_UNDER_TSAN(kShallowStack);
  line->set_tick_period(kFastTickNs);
  EXPECT_EQ(job.run([] { descend(8 * kMiB, [] { await_ticks(20); }); }), Exit::returned);
}

TEST_F(FiberTest, StacksAreCommittedLazilyAndGivenBack) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer's shadow memory is resident too";
#endif
  const std::size_t before = resident_bytes();
  std::vector<Job> jobs(32);
  for (Job& each : jobs) ASSERT_EQ(each.run(yield_if_safe), Exit::interrupted);
  for (Job& each : jobs) ASSERT_EQ(each.run([] { descend(kMiB, [] { fail("deep"); }); }), Exit::failed);
  for (Job& each : jobs) {
    ASSERT_EQ(each.run([] {
      std::array<volatile char, kMiB> filler{};
      yield_if_safe();
      filler[zero] = 1;
    }),
              Exit::interrupted);
    each.run([] {});
  }
  EXPECT_LT(resident_bytes(), before + 8 * kMiB);
}

}  // namespace
}  // namespace tw::preempt
