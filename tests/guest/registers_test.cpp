// The trampoline: what it keeps, and what the handler finds.
#include <semaphore.h>
#include <unwind.h>
#include <xmmintrin.h>

#include <cfenv>
#include <csignal>
#include <random>
#include <thread>

#include "tests/guest/probes.hpp"
#include "tests/guest/support.hpp"

namespace tw::guest {
namespace {

constexpr std::uint64_t direction_flag = 0x400;
constexpr int hits_per_round = 100;
std::atomic<int> hits;
std::atomic<int> unfit_entries;
sem_t delivered;

class Registers : public GuestTest {
 protected:
  Registers() { sem_init(&delivered, 0, 0); }
};

MachineState random_state(std::mt19937_64& random) {
  MachineState state{};
  for (auto& word : state.ymm) word = random();
  for (auto& word : state.red_zone) word = random();
  for (auto& word : state.integer) word = random();
  for (auto& number : state.x87) number = {random() | 1ULL << 63, 1 + random() % 0x7ffe};
  // The arithmetic flags and the direction; the other two are always set.
  state.flags = (random() & 0xcd5) | 0x202;
  // Exceptions stay masked. Rounding, flushing and the sticky bits vary.
  state.mxcsr = (random() & 0xe03f) | 0x1f80;
  state.x87_control = (random() & 0xc00) | 0x37f;
  return state;
}

bool is_fit_for_compiled_code() {
  std::fenv_t x87{};
  std::fegetenv(&x87);
  return (__builtin_ia32_readeflags_u64() & direction_flag) == 0 && _mm_getcsr() == 0x1f80 &&
         x87.__control_word == 0x37f && x87.__tags == 0xffff &&
         reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) % 16 == 0;
}

void count_and_clobber(std::uintptr_t instruction_pointer) {
  if (!is_fit_for_compiled_code()) ++unfit_entries;
  sem_post(&delivered);
  clobber_state();
  if (within(instruction_pointer, hold_loop, hold_exit) && ++hits == hits_per_round) hold_next = hold_exit;
}

void expect_state_survives(int interrupts) {
  std::mt19937_64 random(1);
  unfit_entries = 0;
  seen.hook = count_and_clobber;
  for (int round = 0; round < interrupts / hits_per_round; ++round) {
    SCOPED_TRACE(round);
    probe_in = random_state(random);
    probe_out = {};
    hits = 0;
    hold_state();
    ASSERT_EQ(probe_out.integer, probe_in.integer);
    ASSERT_EQ(probe_out.flags, probe_in.flags);
    ASSERT_EQ(probe_out.red_zone, probe_in.red_zone);
    ASSERT_EQ(probe_out.ymm, probe_in.ymm);
    ASSERT_EQ(probe_out.mxcsr, probe_in.mxcsr);
    ASSERT_EQ(probe_out.x87, probe_in.x87);
    ASSERT_EQ(probe_out.x87_control, probe_in.x87_control);
  }
  EXPECT_EQ(unfit_entries, 0);
}

TEST_F(Registers, SurviveTwentyThousandTicks) {
  const auto before = counter("ticks");
  auto line = interrupter_->attach();
  line->set_tick_period(tick_ns);
  expect_state_survives(20'000);
  line.reset();
  EXPECT_GE(seen.ticks, 20'000U);
  EXPECT_EQ(seen.ticks, counter("ticks") - before);
  EXPECT_EQ(seen.ipis, 0U);
}

TEST_F(Registers, SurviveTwentyThousandIpis) {
  const auto before = counter("ipis");
  seen.hook = count_and_clobber;
  pin_to(0);
  auto line = interrupter_->attach();
  {
    std::jthread sender([&](const std::stop_token& stop) {
      pin_to(1);
      // It sleeps between IPIs, to leave a busy host's cores to the target.
      while (!stop.stop_requested()) {
        line->interrupt();
        sem_wait(&delivered);
      }
    });
    expect_state_survives(20'000);
    sender.request_stop();
    sem_post(&delivered);
  }
  line.reset();
  EXPECT_GE(seen.ipis, 20'000U);
  EXPECT_EQ(seen.ipis, counter("ipis") - before);
  EXPECT_EQ(seen.ticks, 0U);
}

// A signal can come between the redirection and the trampoline's reading of the mailbox.
TEST_F(Registers, SurviveSignalsOnTopOfTheTrampoline) {
  static std::atomic<int> on_trampoline;
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  action.sa_sigaction = [](int, siginfo_t*, void* context) {
    const auto address = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
    if (!within(address, tw_trampoline, tw_trampoline_end)) return;
    ++on_trampoline;
    count_down(200'000);
  };
  ASSERT_EQ(sigaction(SIGUSR1, &action, nullptr), 0);
  const auto line = interrupter_->attach();
  line->set_tick_period(tick_ns);
  const std::jthread sender([target = pthread_self()](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      pthread_kill(target, SIGUSR1);
      std::this_thread::sleep_for(std::chrono::microseconds(300));
    }
  });
  EXPECT_TRUE(spin_until([] {
    expect_state_survives(hits_per_round);
    return on_trampoline >= 100 || HasFailure();
  }));
}

struct Walk {
  std::uintptr_t interrupted_at;
  bool exact = false;
  int frames_above = 0;
};

_Unwind_Reason_Code visit(_Unwind_Context* context, void* argument) {
  auto& walk = *static_cast<Walk*>(argument);
  int before_instruction = 0;
  const auto address = _Unwind_GetIPInfo(context, &before_instruction);
  if (walk.exact) ++walk.frames_above;
  if (address == walk.interrupted_at && before_instruction != 0) walk.exact = true;
  return _URC_NO_REASON;
}

TEST_F(Registers, AStackWalkCrossesTheTrampolineAsASignalFrame) {
  static std::atomic<int> depth;
  static std::atomic<int> good;
  static std::atomic<int> bad;
  _Unwind_Backtrace(
      [](_Unwind_Context*, void*) {
        ++depth;
        return _URC_NO_REASON;
      },
      nullptr);
  seen.hook = [](std::uintptr_t instruction_pointer) {
    // This is the function's first instruction, so the address before it belongs to another.
    if (instruction_pointer != reinterpret_cast<std::uintptr_t>(count_down)) return;
    Walk walk{instruction_pointer};
    _Unwind_Backtrace(visit, &walk);
    ++(walk.exact && walk.frames_above == depth ? good : bad);
  };
  const auto line = interrupter_->attach();
  line->set_tick_period(tick_ns);
  while (good + bad < 200) count_down(100'000);
  EXPECT_EQ(bad, 0);
}

}  // namespace
}  // namespace tw::guest
