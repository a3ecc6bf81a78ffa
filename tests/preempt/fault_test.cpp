#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cassert>
#include <csignal>
#include <cstring>
#include <memory_resource>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

#include "tests/preempt/rig.hpp"

namespace tw::preempt {
namespace {

using FaultTest = Rig;

__attribute__((no_sanitize("undefined"))) void write_to_null() {
  volatile int* volatile nowhere = nullptr;
  *nowhere = 1;
}

// AArch64 gives 0, and does not fault.
[[maybe_unused]] __attribute__((no_sanitize("undefined"))) void divide_by_zero() { zero = 1000 / zero; }

__attribute__((no_sanitize("undefined"))) void call_null() {
  void (*volatile nowhere)() = nullptr;
  nowhere();
  asm volatile("");
}

void read_past_end_of_file() {
  static const auto* const page =
      static_cast<const volatile char*>(mmap(nullptr, 4096, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0));
  zero = *page;
}

/// A base class from a library, so that the compiler cannot know every override.
struct Abstract : std::pmr::memory_resource {
  Abstract() {
    std::pmr::memory_resource* volatile self = this;
    static_cast<void>(self->is_equal(*this));
  }
};

struct Concrete : Abstract {
  void* do_allocate(std::size_t /*bytes*/, std::size_t /*alignment*/) override { return this; }
  void do_deallocate(void* /*block*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {}
  [[nodiscard]] bool do_is_equal(const memory_resource& /*other*/) const noexcept override { return false; }
};

[[gnu::noinline]] void throw_error() { throw std::runtime_error("a message too long to be kept inline"); }
void throw_through_noexcept() noexcept { throw_error(); }

void overflow_in_one_step() {
  auto* const block = static_cast<volatile char*>(alloca((std::size_t{64} << 20) + zero));
  *block = 0;
}

struct Fault {
  void (*commit)();
  std::string_view cause;
};

constexpr std::array kFaults {
  Fault{write_to_null, "segmentation fault (null pointer)"}, Fault{call_null, "segmentation fault (null pointer)"},
      Fault{read_past_end_of_file, "bus error"},
#if defined(__x86_64__)
      Fault{divide_by_zero, "integer division by zero"},
#endif
      Fault{[] { __builtin_trap(); }, "illegal instruction"}, Fault{[] { std::abort(); }, "abort called"},
      Fault{[] { std::raise(SIGABRT); }, "abort called"}, Fault{[] { assert(zero == 1); }, ": zero == 1"},
      Fault{[] { zero = std::vector<int>(3)[3 + zero]; }, "__n < this->size()"},
      Fault{[] { std::terminate(); }, "std::terminate called"}, Fault{throw_through_noexcept, "std::terminate called"},
      Fault{[] { const Concrete object; }, "pure virtual function called"},
      Fault{[] { std::exit(3); }, "exit(3) called"}, Fault{[] { _exit(-4); }, "_exit(-4) called"},
      Fault{[] { std::_Exit(5); }, "_Exit(5) called"}, Fault{[] { std::quick_exit(6); }, "quick_exit(6) called"},
      Fault{[] { fail("overdrawn"); }, "overdrawn"},
};

TEST_F(FaultTest, EachIsContainedInSilenceAgainAndAgain) {
  testing::internal::CaptureStderr();
  press();
  for (const Fault& fault : kFaults) {
    for (int i = 0; i < 10; ++i) {
      Exit exit = job.run(fault.commit);
      while (exit == Exit::interrupted) exit = job.resume();
      ASSERT_EQ(exit, Exit::failed) << fault.cause;
      EXPECT_NE(job.cause().find(fault.cause), std::string_view::npos) << job.cause() << ", not " << fault.cause;
    }
  }
  await_ticks(5);
  line->set_tick_period(0);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_F(FaultTest, AFailureAmidExceptionsLeaksNone) {
  static void (*commit)() = nullptr;
  struct Bomb {
    ~Bomb() { commit(); }
  };
  struct Unborn {
    Unborn() { commit(); }
  };
  const std::array<void (*)(), 5> settings{
      [] { throw Unborn{}; },
      [] {
        try {
          const Bomb bomb;
          throw_error();
        } catch (...) {
        }
      },
      [] {
        try {
          throw_error();
        } catch (...) {
          try {
            throw 1;
          } catch (int) {
            commit();
          }
        }
      },
      [] {
        try {
          const PlatformScope scope;
          throw_error();
        } catch (...) {
          commit();
        }
      },
      [] {
        try {
          throw_error();
        } catch (const std::exception& error) {
          set_application(false);
          fail(error.what());
        }
      },
  };
  const auto fail_everywhere = [&] {
    for (const Fault& fault : kFaults) {
      commit = fault.commit;
      for (const auto setting : settings) EXPECT_EQ(job.run(setting), Exit::failed);
    }
  };
  fail_everywhere();
  const std::size_t before = heap_bytes();
  for (int i = 0; i < 10; ++i) fail_everywhere();
  EXPECT_LE(heap_bytes(), before + 2048);
  EXPECT_EQ(job.run(yield_if_safe), Exit::interrupted);
}

TEST_F(FaultTest, AFailureReleasesLocksGuardsAndInitialisers) {
  std::mutex mutex;
  for (int i = 0; i < 2; ++i) {
    ASSERT_EQ(job.run([&] {
      enter_guard();
      const std::lock_guard lock{mutex};
      [[maybe_unused]] static const int never = (write_to_null(), 1);
    }),
              Exit::failed);
    EXPECT_EQ(job.cause(), "segmentation fault (null pointer)");
  }
  EXPECT_EQ(job.run(yield_if_safe), Exit::interrupted);
}

TEST_F(FaultTest, AForkedChildCanExit) {
  int status = 0;
  EXPECT_EQ(job.run([&] {
    const pid_t child = fork();
    if (child == 0) _exit(7);
    waitpid(child, &status, 0);
  }),
            Exit::returned);
  EXPECT_EQ(WEXITSTATUS(status), 7);
}

class OverflowTest : public Rig {
 protected:
  void SetUp() override { SKIP_UNDER_TSAN(kShallowStack); }

  /// Starts near the end of the stack, at several alignments.
  void expect_overflow(const std::function<void()>& at_each_level) {
    for (std::size_t shift = 0; shift < 64; shift += 16) {
      ASSERT_EQ(job.run([&] {
        // `zero` keeps Clang from shrinking the block to the byte that is used.
        static_cast<volatile char*>(alloca((std::size_t{8} << 20) + (240 << 10) + shift + zero))[0] = 0;
        descend_for_ever(at_each_level);
        asm volatile("");  // Not a tail call, which would free the block.
      }),
                Exit::failed);
      EXPECT_EQ(job.cause(), "stack overflow");
      EXPECT_EQ(inside, 0);
    }
  }

  static inline volatile int inside = 0;
};

TEST_F(OverflowTest, InModelCode) {
  expect_overflow([] {});
  EXPECT_EQ(job.run(overflow_in_one_step), Exit::failed);
  EXPECT_EQ(job.cause(), "stack overflow");
}

TEST_F(OverflowTest, InAnEngineCallLetsTheCallFinish) {
  expect_overflow([] {
    const PlatformScope scope;
    inside = 1;
    descend(20'000, [] {});
    inside = 0;
  });
}

TEST_F(OverflowTest, InALibraryCallLetsTheCallFinish) {
  // The rig mapped its signal stack before the fiber's stack. One of the two orders puts it above.
  constexpr std::size_t kBytes = std::size_t{32} << 20;
  const stack_t later{mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0, kBytes};
  stack_t earlier{};
  sigaltstack(nullptr, &earlier);
  for (const stack_t& signal_stack : {later, earlier}) {
    ASSERT_EQ(sigaltstack(&signal_stack, nullptr), 0);
    FILE* const file = std::fopen("/dev/null", "w");
    expect_overflow([file] { std::fprintf(file, "%f", 1.5); });
    std::thread{[file] {
      ASSERT_EQ(ftrylockfile(file), 0);
      funlockfile(file);
      std::fclose(file);
    }}.join();
  }
  munmap(later.ss_sp, kBytes);
}

// As the engine's stdout does.
TEST_F(OverflowTest, InALibraryCallThatCallsTheEngineLetsBothFinish) {
  cookie_io_functions_t functions{};
  functions.write = [](void* /*cookie*/, const char* /*text*/, std::size_t count) {
    const PlatformScope scope;
    return static_cast<ssize_t>(count);
  };
  FILE* const file = fopencookie(nullptr, "w", functions);
  std::setvbuf(file, nullptr, _IONBF, 0);
  expect_overflow([file] { std::fputs("text", file); });
  std::thread{[file] {
    ASSERT_EQ(ftrylockfile(file), 0);
    funlockfile(file);
    std::fclose(file);
  }}.join();
}

TEST_F(OverflowTest, InDeliveringATick) {
  line->set_tick_period(kFastTickNs);
  const auto wait = [] {
    static_cast<volatile char*>(alloca(64 + zero))[0] = 0;
    await_ticks(1);
  };
  expect_overflow(wait);
  expect_overflow([&] {
    const PlatformScope scope;
    wait();
  });
  await_ticks(5);
}

// A sanitizer's handler comes before ours, and ends the process with a status of its own.
bool died_of(int status, [[maybe_unused]] int signal) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return status != 0;
#else
  return WIFSIGNALED(status) && WTERMSIG(status) == signal;
#endif
}

class FaultDeathTest : public Rig {
 protected:
  FaultDeathTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  void in_engine(const std::function<void()>& act) {
    job.run([&] {
      const PlatformScope scope;
      act();
    });
  }

  static auto by(int signal) {
    return [signal](int status) { return died_of(status, signal); };
  }
};

TEST_F(FaultDeathTest, AFaultInTheEngineIsNotSwallowed) {
  EXPECT_EXIT(in_engine(write_to_null), by(SIGSEGV), "");
  EXPECT_EXIT(in_engine(divide_by_zero), by(SIGFPE), "");
  EXPECT_EXIT(in_engine([] { descend_for_ever([] {}); }), by(SIGSEGV), "");
  EXPECT_EXIT(in_engine([] { assert(zero == 1); }), by(SIGABRT), "zero == 1");
  EXPECT_EXIT(in_engine([] { zero = std::vector<int>(3)[3 + zero]; }), by(SIGABRT), "this->size");
  EXPECT_EXIT(in_engine(throw_through_noexcept), by(SIGABRT), "terminate called");
  EXPECT_EXIT(in_engine([] { _exit(9); }), testing::ExitedWithCode(9), "");
  EXPECT_EXIT(write_to_null(), by(SIGSEGV), "");
}

TEST_F(FaultDeathTest, NorIsOneOnAnotherThreadOrASignalFromOutside) {
  EXPECT_EXIT(job.run([] { std::thread{write_to_null}.join(); }), by(SIGSEGV), "");
  EXPECT_EXIT(job.run([] {
    kill(getpid(), SIGABRT);
    sleep(10);
  }),
              by(SIGABRT), "");
}

TEST(EarlierHandlerDeathTest, GetsTheFaultsThatAreNotTheModels) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto fault_twice = [] {
    static volatile int contained = 0;
    std::signal(SIGSEGV, [](int /*signal*/) { _exit(40 + contained); });
    const FaultCapture capture;
    contained = Job{}.run(write_to_null) == Exit::failed ? 1 : 0;
    write_to_null();
  };
  EXPECT_EXIT(fault_twice(), testing::ExitedWithCode(41), "");
}

}  // namespace
}  // namespace tw::preempt
