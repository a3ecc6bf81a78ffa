// Whom the module redirects, and when it holds off.
#include <sched.h>
#include <sys/mman.h>
#include <sys/rseq.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>
#include <vector>

#include "tests/guest/probes.hpp"
#include "tests/guest/support.hpp"

namespace tw::guest {
namespace {

using namespace std::chrono_literals;

class Delivery : public GuestTest {
 protected:
  /// Ticks while `loop` runs, until the module has held off 100 times. None may land in [start, end).
  void expect_held_off(const void* start, const void* end, const std::function<void()>& loop) {
    static const void* bounds[2];
    static std::atomic<int> landed;
    bounds[0] = start;
    bounds[1] = end;
    landed = 0;
    seen.hook = [](std::uintptr_t address) { landed += within(address, bounds[0], bounds[1]) ? 1 : 0; };
    const auto line = interrupter_->attach();
    line->set_tick_period(tick_ns);
    const auto goal = counter("deferred") + 100;
    EXPECT_TRUE(spin_until([&] {
      loop();
      return counter("deferred") >= goal;
    }));
    EXPECT_EQ(landed, 0);
    EXPECT_TRUE(await_ticks());
  }
};

bool is_asleep(pid_t thread) {
  std::string status;
  std::getline(std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat"), status);
  return status.find(") S ") != std::string::npos;
}

volatile rseq& rseq_area() {
  return *reinterpret_cast<rseq*>(static_cast<char*>(__builtin_thread_pointer()) + __rseq_offset);
}

TEST_F(Delivery, SparesAnotherThreadOnTheSameCpu) {
  pin_to(0);
  const auto line = interrupter_->attach();
  line->set_tick_period(tick_ns);
  std::thread([&] {
    line->interrupt();
    const auto goal = counter("deferred") + 50;
    EXPECT_TRUE(spin_until([&] {
      spin_for(10ms);
      return counter("deferred") >= goal;
    }));
    EXPECT_EQ(seen.ticks + seen.ipis, 0U);
  }).join();
  EXPECT_TRUE(spin_until([] { return seen.ipis == 1; }));
}

TEST_F(Delivery, KeepsAnIpiPendingThroughASystemCall) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  const auto line = interrupter_->attach();
  const std::jthread sender([&] {
    EXPECT_TRUE(spin_until([] { return is_asleep(getpid()); }));
    const auto goal = counter("deferred") + 20;
    line->interrupt();
    EXPECT_TRUE(spin_until([&] { return counter("deferred") >= goal; }));
    EXPECT_EQ(write(ends[1], "x", 1), 1);
  });
  char byte = 0;
  EXPECT_EQ(read(ends[0], &byte, 1), 1);
  EXPECT_TRUE(spin_until([] { return seen.ipis == 1; }));
  EXPECT_TRUE(timers_are_silent());
}

TEST_F(Delivery, FollowsAThreadThatMigrates) {
  const auto line = interrupter_->attach();
  line->set_tick_period(tick_ns);
  for (std::uint64_t hop = 1; hop <= 50; ++hop) {
    line->interrupt();
    pin_to(static_cast<int>(hop % 2));
    ASSERT_TRUE(await_ticks(3));
    ASSERT_EQ(seen.ipis, hop);
  }
}

TEST_F(Delivery, StopsWhenTicksAreTurnedOff) {
  const auto line = interrupter_->attach();
  line->set_tick_period(tick_ns);
  ASSERT_TRUE(await_ticks());
  line->set_tick_period(0);
  EXPECT_TRUE(timers_are_silent());
}

TEST_F(Delivery, DoesNotNestAndLosesNoIpiMeanwhile) {
  static preempt::Line* target;
  static std::atomic<int> depth;
  static std::atomic<int> nested;
  const auto line = interrupter_->attach();
  target = line.get();
  seen.hook = [](std::uintptr_t) {
    if (++depth > 1) ++nested;
    if (seen.ipis < 20) {
      target->interrupt();
      spin_for(2ms);
    }
    --depth;
  };
  line->set_tick_period(TW_PREEMPT_MIN_PERIOD_NS);
  EXPECT_TRUE(spin_until([] { return seen.ipis == 20; }));
  EXPECT_EQ(nested, 0);
}

TEST_F(Delivery, HoldsOffInsideTheTrampoline) {
  static std::atomic<int> landed;
  // Clearing the mask early leaves only the instruction pointer to protect the rest of the trampoline.
  seen.hook = [](std::uintptr_t address) {
    landed += within(address, tw_trampoline, tw_trampoline_end) ? 1 : 0;
    tw_mailbox.state = 0;
  };
  const auto line = interrupter_->attach();
  line->set_tick_period(TW_PREEMPT_MIN_PERIOD_NS);
  EXPECT_TRUE(await_ticks(5000));
  EXPECT_EQ(landed, 0);
}

TEST_F(Delivery, HoldsOffWhileTheTrapFlagIsSet) {
  std::signal(SIGTRAP, [](int) {});
  expect_held_off(stepped_loop, stepped_end, [] {
    for (int i = 0; i < 20; ++i) count_down_stepped(200);
  });
  std::signal(SIGTRAP, SIG_DFL);
}

TEST_F(Delivery, HoldsOffIn32BitMode) {
  auto* low = static_cast<char*>(
      mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0));
  ASSERT_NE(low, MAP_FAILED);
  std::memcpy(low, compat_start, compat_end - compat_start);
  expect_held_off(low + (compat_loop - compat_start), low + (compat_back - compat_start),
                  [&] { reinterpret_cast<void (*)(std::uint32_t)>(low)(10'000'000); });
  munmap(low, 4096);
}

TEST_F(Delivery, HoldsOffInARestartableSequence) {
  ASSERT_NE(__rseq_size, 0U);
  expect_held_off(rseq_loop, rseq_end,
                  [] { count_down_in_rseq(10'000'000, const_cast<__u64*>(&rseq_area().rseq_cs)); });
}

// NUMA balancing makes a page unreadable from an interrupt in the same way.
TEST_F(Delivery, RecoversWhenTheRseqDescriptorIsNotMapped) {
  constexpr std::uint64_t rounds = 50;
  void* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(page, MAP_FAILED);
  const auto start = reinterpret_cast<std::uintptr_t>(rseq_loop);
  const auto end = reinterpret_cast<std::uintptr_t>(rseq_end);
  // The abort handler follows a return and the signature.
  *static_cast<rseq_cs*>(page) = {0, 0, start, end - start, end + 5};
  const auto line = interrupter_->attach();
  const auto before = counter("deferred");
  for (std::uint64_t round = 0; round < rounds; ++round) {
    ASSERT_EQ(madvise(page, 4096, MADV_DONTNEED), 0);
    rseq_area().rseq_cs = reinterpret_cast<std::uintptr_t>(page);
    line->set_tick_period(10 * tick_ns);
    ASSERT_TRUE(await_ticks(1));
    line->set_tick_period(0);
  }
  rseq_area().rseq_cs = 0;
  EXPECT_LT(counter("deferred") - before, 10 * rounds);
  munmap(page, 4096);
}

TEST_F(Delivery, ServesSeveralProcessesAtOnce) {
  constexpr int processes = 4;
  std::vector<pid_t> children;
  auto* ready =
      static_cast<std::atomic<int>*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  ASSERT_NE(ready, MAP_FAILED);
  for (std::uint64_t i = 0; i < processes; ++i) {
    children.push_back(spawn([&] {
      const auto line = interrupter_->attach();
      ++*ready;
      if (!spin_until([&] { return *ready == processes; })) return 1;
      // Each gets exactly its own: a number of IPIs that is its alone, and ticks only if it asked.
      const bool ticking = i % 2 == 0;
      line->set_tick_period(ticking ? tick_ns : 0);
      for (std::uint64_t sent = 1; sent <= 50 + i; ++sent) {
        line->interrupt();
        if (!spin_until([&] { return seen.ipis >= sent; })) return 2;
      }
      return seen.ipis == 50 + i && (ticking ? await_ticks() : seen.ticks == 0) ? 0 : 3;
    }));
  }
  for (const pid_t child : children) EXPECT_EQ(reap(child), 0);
  munmap(ready, 4096);
}

}  // namespace
}  // namespace tw::guest
