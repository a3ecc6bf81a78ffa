#include <alloca.h>
#include <dlfcn.h>

#include <cmath>
#include <string>

#include "preempt/code_map.hpp"
#include "tests/preempt/rig.hpp"

namespace tw::preempt {
namespace {

struct Pair {
  std::uint64_t integer;
  double real;
};

class LibraryTest : public Rig {
 protected:
  void SetUp() override { SKIP_UNDER_TSAN(kDelaysSignals); }

  template <class Result>
  static auto load(const std::string& kind, const char* function) {
    void* const library = dlopen((SPIN_LIBRARY_DIR "/libspin_" + kind + ".so").c_str(), RTLD_NOW);
    if (library == nullptr) throw std::runtime_error(dlerror());
    refresh_code_map();
    return reinterpret_cast<Result (*)(const std::atomic<std::uint64_t>*, std::uint64_t)>(dlsym(library, function));
  }

  /// Runs `call` for 100 ticks with the flag raised, and returns how
  /// often it parked after those ticks.
  int parks_after(const std::function<void(std::uint64_t)>& call) {
    int parks = 0;
    press();
    Exit exit = job.run([&] {
      call(until = ticks() + 100);
      finished = true;
    });
    for (; exit == Exit::interrupted; exit = job.resume()) {
      parks += ticks() >= until && !finished ? 1 : 0;
      // Other work uses every register in which a result may be waiting.
      const volatile long double scramble = std::pow(static_cast<long double>(ticks()), 1.5L) + std::sin(parks);
      EXPECT_TRUE(std::isfinite(scramble));
    }
    EXPECT_EQ(exit, Exit::returned) << job.cause();
    finished = false;
    return parks;
  }

  std::uint64_t until = 0;
  volatile bool finished = false;
};

TEST_F(LibraryTest, AModelsOwnLibraryIsLeftMidway) {
  for (const char* kind : {"model", "marked"}) {
    const auto spin = load<Pair>(kind, "spin");
    line->set_tick_period(kFastTickNs);
    flag = 1;
    Exit exit = job.run([spin] { spin(&this_thread.ticks, UINT64_MAX); });
    for (int i = 0; i < 100 && exit == Exit::interrupted; ++i) exit = job.resume();
    EXPECT_EQ(exit, Exit::interrupted);
  }
}

TEST_F(LibraryTest, AnotherLibraryIsLeftAsItReturnsWithItsResultKept) {
  const auto spin = load<Pair>("foreign", "spin");
  const auto spin_long = load<long double>("foreign", "spin_long");
  EXPECT_EQ(code_at(reinterpret_cast<std::uintptr_t>(spin)), Code::library);
  int parks = 0;
  for (int i = 0; i < 10; ++i) {
    Pair pair{};
    parks += parks_after([&](std::uint64_t end) { pair = spin(&this_thread.ticks, end); });
    EXPECT_EQ(pair.integer, until);
    EXPECT_EQ(pair.real, 0.5 * static_cast<double>(until));
    long double real = 0;
    parks += parks_after([&](std::uint64_t end) { real = spin_long(&this_thread.ticks, end); });
    EXPECT_EQ(real, static_cast<long double>(until) / 3);
  }
  EXPECT_GE(parks, 15);  // A call that found its ticks already gone by need not park.
}

TEST_F(LibraryTest, SoIsOneThatProtectsItsReturnAddresses) {
  const auto spin = load<Pair>("hardened", "spin");
  int parks = 0;
  // A signature depends on the stack pointer, and may by chance be one that cannot be told from none.
  for (std::size_t depth = 1; depth <= 20; ++depth) {
    Pair pair{};
    parks += parks_after([&](std::uint64_t end) {
      *static_cast<volatile char*>(alloca(16 * depth)) = 0;
      pair = spin(&this_thread.ticks, end);
    });
    EXPECT_EQ(pair.integer, until);
  }
  EXPECT_GE(parks, 10);
}

TEST_F(LibraryTest, AnExceptionPassesThroughAHookedReturn) {
  const auto spin_and_throw = load<void>("foreign", "spin_and_throw");
  for (int i = 0; i < 10; ++i) {
    std::uint64_t caught = 0;
    parks_after([&](std::uint64_t end) {
      try {
        spin_and_throw(&this_thread.ticks, end);
      } catch (const std::uint64_t& thrown) {
        caught = thrown;
      }
    });
    EXPECT_EQ(caught, until);
  }
}

}  // namespace
}  // namespace tw::preempt
