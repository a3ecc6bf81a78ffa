#include <dlfcn.h>
#include <pthread.h>
#include <threads.h>

#include <csetjmp>
#include <random>
#include <thread>

#include "tests/preempt/hazards.hpp"
#include "tests/preempt/rig.hpp"

namespace tw::preempt {
namespace {

using SafePointTest = Rig;

class Storm : public Rig, public testing::WithParamInterface<std::size_t> {
 protected:
  struct Counts {
    int drops = 0;
    int resumes = 0;
    int finished = 0;
  };

  static std::uint64_t work() {
    std::uint64_t hash = 1;
    for (int i = 0; i < 4; ++i) {
      hash = hazards::kAll[GetParam()].run(hash);
      if (i == 1) poll();
    }
    return hash;
  }

  /// Two jobs take turns, and each is dropped now and then.
  void weather(std::uint64_t tick_count) {
    const std::uint64_t until = ticks() + tick_count;
    const Counts before = counts;
    while (ticks() < until || counts.finished < before.finished + 10 || counts.drops < before.drops + 10) {
      const std::size_t i = random() % 2;
      const bool resume = parked[i] && random() % 32 != 0;
      counts.resumes += resume ? 1 : 0;
      counts.drops += parked[i] && !resume ? 1 : 0;
      const Exit exit = resume ? jobs[i].resume() : jobs[i].run([this, i] { results[i] = work(); });
      ASSERT_NE(exit, Exit::failed) << jobs[i].cause();
      ASSERT_EQ(hazards::forbidden, 0);
      parked[i] = exit == Exit::interrupted;
      if (parked[i]) continue;
      ASSERT_EQ(std::exchange(results[i], 0), expected);
      ++counts.finished;
    }
  }

  std::array<Job, 2> jobs;
  std::array<bool, 2> parked{};
  std::array<std::uint64_t, 2> results{};
  std::uint64_t expected = 0;
  std::minstd_rand random;
  Counts counts;
};

TEST_P(Storm, NoDeadlockNoLeakAndTheSameResult) {
  if (hazards::kAll[GetParam()].run == hazards::nested_signal) SKIP_UNDER_TSAN(kDelaysSignals);
  ASSERT_EQ(job.run([this] { expected = work(); }), Exit::returned);
  const std::jthread sender{[this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      line->interrupt();
      std::this_thread::sleep_for(std::chrono::microseconds{10});
    }
  }};
  press();
  ASSERT_NO_FATAL_FAILURE(weather(200));
  const std::size_t heap_before = heap_bytes();
  ASSERT_NO_FATAL_FAILURE(weather(4000));
  EXPECT_LE(heap_bytes(), heap_before + 2048);  // The C library counts the blocks in its caches as in use.
  EXPECT_GT(counts.resumes, 0);

  // A lock left behind may be one that this thread can take again.
  std::thread{[this] { EXPECT_EQ(work(), expected); }}.join();
}

INSTANTIATE_TEST_SUITE_P(Hazards, Storm, testing::Range(std::size_t{0}, hazards::kAll.size()),
                         [](const auto& test) { return std::string{hazards::kAll[test.param].name}; });

TEST_F(SafePointTest, EveryWayOfLockingGuards) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
  pthread_spinlock_t spinlock{};
  pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
  mtx_t c_mutex{};
  mtx_init(&c_mutex, mtx_timed);
  const timespec never{.tv_sec = std::int64_t{1} << 32, .tv_nsec = 0};

  flag = 1;
  const auto check = [&](auto unlock, auto* lock, auto take, auto... arguments) {
    int step = 0;
    ASSERT_EQ(job.run([&] {
      take(lock, arguments...);
      poll();
      step = 1;
      unlock(lock);
      step = 2;
    }),
              Exit::interrupted);
    EXPECT_EQ(step, 1);
  };
  for (auto* take : {pthread_mutex_lock, pthread_mutex_trylock}) check(pthread_mutex_unlock, &mutex, take);
  check(pthread_mutex_unlock, &mutex, pthread_mutex_timedlock, &never);
  for (auto* take : {pthread_spin_lock, pthread_spin_trylock}) check(pthread_spin_unlock, &spinlock, take);
  for (auto* take : {mtx_lock, mtx_trylock}) check(mtx_unlock, &c_mutex, take);
  check(mtx_unlock, &c_mutex, mtx_timedlock, &never);
  check(funlockfile, stdin, flockfile);
  check(funlockfile, stdin, ftrylockfile);
  for (auto* take :
       {pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, pthread_rwlock_wrlock, pthread_rwlock_trywrlock}) {
    check(pthread_rwlock_unlock, &rwlock, take);
  }
  for (auto* take : {pthread_rwlock_timedrdlock, pthread_rwlock_timedwrlock}) {
    check(pthread_rwlock_unlock, &rwlock, take, &never);
  }
#if __GLIBC_PREREQ(2, 30)
  SKIP_UNDER_TSAN("does not know the locks that take a clock");
  check(pthread_mutex_unlock, &mutex, pthread_mutex_clocklock, CLOCK_MONOTONIC, &never);
  for (auto* take : {pthread_rwlock_clockrdlock, pthread_rwlock_clockwrlock}) {
    check(pthread_rwlock_unlock, &rwlock, take, CLOCK_MONOTONIC, &never);
  }
#endif
}

TEST_F(SafePointTest, ALockThatWasNotWonDoesNotGuard) {
  std::mutex mutex;
  const std::lock_guard lock{mutex};
  bool won = true;
  EXPECT_EQ(job.run([&] {
    won = mutex.try_lock();
    yield_if_safe();
  }),
            Exit::interrupted);
  EXPECT_FALSE(won);
}

TEST_F(SafePointTest, InitialisersAreCounted) {
  std::array<std::uint32_t, 3> counts{};
  job.run([&] {
    static const std::uint32_t inside = this_thread.static_initialisers;
    counts[0] = inside;
    std::once_flag once;
    std::call_once(once, [&] { counts[1] = this_thread.static_initialisers; });
    counts[2] = this_thread.static_initialisers;
  });
  EXPECT_EQ(counts, (std::array<std::uint32_t, 3>{1, 1, 0}));
}

TEST_F(SafePointTest, AParkKeepsWhatCallOnceHasPrepared) {
  void* kept = nullptr;
  ASSERT_EQ(job.run([&] {
    std::__once_callable = &kept;
    yield_if_safe();
    kept = std::exchange(std::__once_callable, nullptr);
  }),
            Exit::interrupted);
  hazards::once(1);
  ASSERT_EQ(job.resume(), Exit::returned);
  EXPECT_EQ(kept, &kept);
}

TEST_F(SafePointTest, AKeptExceptionPointerDoesNotGuard) {
  EXPECT_EQ(job.run([] {
    const std::exception_ptr made = std::make_exception_ptr(1);
    std::exception_ptr caught;
    try {
      throw 2;
    } catch (int) {
      caught = std::current_exception();
    }
    yield_if_safe();
  }),
            Exit::interrupted);
  EXPECT_EQ(job.resume(), Exit::returned);
}

TEST_F(SafePointTest, EndlessLoopsAreLeftWhereverTheyLive) {
  SKIP_UNDER_TSAN(kDelaysSignals);
  static std::array<char, 1 << 22> text;
  static volatile double sink = 2;
  const std::array<void (*)(), 8> bodies{
      [] {},
      [] { sink = std::pow(sink, 0.999); },
      [] { std::memset(text.data(), 'a', text.size() - 1 - zero); },
      [] { std::memmove(text.data(), text.data() + 64, text.size() / 2 - zero); },
      [] { sink = static_cast<double>(std::strlen(text.data() + zero)); },
      [] { std::snprintf(text.data(), 2000, "%.1000f", sink); },
      [] { std::qsort(text.data(), 50'000, 1, [](const void*, const void*) { return zero + 0; }); },
      [] { usleep(1'000'000); },
  };
  press();
  for (const auto body : bodies) {
    Exit exit = job.run([body] {
      while (zero == 0) body();
    });
    for (int i = 0; i < 5 && exit == Exit::interrupted; ++i) exit = job.resume();
    EXPECT_EQ(exit, Exit::interrupted);
  }
}

TEST_F(SafePointTest, ALoopAtTheBottomOfADeepRecursionIsLeft) {
  SKIP_UNDER_TSAN(kShallowStack);
  press();
  flag = 0;
  EXPECT_EQ(job.run([this] {
    descend(7 << 20, [this] {
      flag = 1;
      while (zero == 0) {
      }
    });
  }),
            Exit::interrupted);
}

TEST_F(SafePointTest, ALibraryFrameIsSeenUnderADeepRecursion) {
  SKIP_UNDER_TSAN(kShallowStack);
  static volatile int step = 0;
  Exit exit = job.run([this] {
    std::array<char, 2> pair{};
    press();
    std::qsort(pair.data(), 2, 1, [](const void*, const void*) {
      step = 1;
      descend(100'000, [] { await_ticks(2000); });
      step = 2;
      return 0;
    });
    step = 3;
  });
  while (exit == Exit::interrupted && step == 0) exit = job.resume();
  EXPECT_EQ(exit, Exit::interrupted);
  EXPECT_EQ(step, 2);
}

TEST_F(SafePointTest, JumpsSurviveTicks) {
  press();
  Exit exit = job.run([] {
    for (const std::uint64_t until = ticks() + 3000; ticks() < until;) {
      sigjmp_buf target;
      if (sigsetjmp(target, 0) != 0) continue;
      hazards::memory_functions(1);
      siglongjmp(target, 1);
    }
  });
  while (exit == Exit::interrupted) exit = job.resume();
  EXPECT_EQ(exit, Exit::returned) << job.cause();
}

}  // namespace
}  // namespace tw::preempt
