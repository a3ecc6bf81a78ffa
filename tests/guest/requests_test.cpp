// Bad requests, one at a time and in random sequences.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <random>
#include <thread>
#include <vector>

#include "tests/guest/support.hpp"

namespace tw::guest {
namespace {

class Requests : public GuestTest {};

constexpr std::uint64_t kernel_address = 0xffffffff81000000;
constexpr std::uint64_t non_canonical_address = 0x8000000000000000;

std::uint64_t map_page(int protection, int sharing) {
  return reinterpret_cast<std::uintptr_t>(mmap(nullptr, 4096, protection, sharing | MAP_ANONYMOUS, -1, 0));
}

struct BadRegistration {
  tw_preempt_registration request;
  int error;
};

std::vector<BadRegistration> bad_registrations() {
  std::vector<BadRegistration> all;
  const auto add = [&](int error) -> auto& {
    return all.emplace_back(BadRegistration{RawLine::valid_registration(), error}).request;
  };
  add(EPROTO).version = 0;
  add(EPROTO).version = TW_PREEMPT_VERSION + 1;
  add(EINVAL).flags = 1;
  add(EINVAL).mailbox += 8;
  for (const std::uint64_t address :
       {std::uint64_t{0}, std::uint64_t{4096}, kernel_address, non_canonical_address, ~std::uint64_t{15},
        map_page(PROT_READ, MAP_PRIVATE), map_page(PROT_NONE, MAP_PRIVATE), map_page(PROT_WRITE, MAP_SHARED)}) {
    add(EFAULT).mailbox = address;
  }
  for (const std::uint64_t address : {std::uint64_t{0}, kernel_address, non_canonical_address, ~std::uint64_t{7}}) {
    auto& request = add(EFAULT);
    request.trampoline_start = address;
    request.trampoline_end = address + 16;
  }
  for (const int bytes : {0, -1, TW_PREEMPT_MAX_TRAMPOLINE_BYTES + 1}) {
    add(EINVAL).trampoline_end = RawLine::valid_registration().trampoline_start + bytes;
  }
  return all;
}

TEST_F(Requests, ReportsItsVersion) {
  std::uint32_t version = 0;
  EXPECT_EQ(RawLine().call(TW_PREEMPT_GET_VERSION, &version), 0);
  EXPECT_EQ(version, 1U);
}

TEST_F(Requests, RefusesBadRegistrationsAndLosesNothing) {
  const RawLine line;
  int index = 0;
  for (const auto& [request, error] : bad_registrations()) EXPECT_EQ(line.enrol(request), error) << "case " << index++;
  line.arm();
  EXPECT_TRUE(await_ticks());
}

TEST_F(Requests, RefusesBadPointersAndArguments) {
  const RawLine line;
  line.arm();
  for (const std::uint64_t address : {std::uint64_t{1}, kernel_address, non_canonical_address}) {
    const auto* pointer = reinterpret_cast<const void*>(address);
    EXPECT_EQ(line.call(TW_PREEMPT_GET_VERSION, pointer), EFAULT);
    EXPECT_EQ(line.call(TW_PREEMPT_REGISTER, pointer), EFAULT);
    EXPECT_EQ(line.call(TW_PREEMPT_SET_TICK, pointer), EFAULT);
    EXPECT_EQ(line.call(TW_PREEMPT_SEND_IPI, pointer), EINVAL);
    EXPECT_EQ(line.call(TW_PREEMPT_UNREGISTER, pointer), EINVAL);
  }
  EXPECT_EQ(line.call(TW_PREEMPT_UNREGISTER + 1), ENOTTY);
  EXPECT_EQ(line.set_tick(1), EINVAL);
  EXPECT_EQ(line.set_tick(9'999), EINVAL);
  EXPECT_EQ(line.set_tick(TW_PREEMPT_MAX_PERIOD_NS + 1), EINVAL);
  EXPECT_EQ(line.set_tick(-1), EINVAL);
  std::thread([&] { EXPECT_EQ(line.set_tick(0), EPERM); }).join();
  EXPECT_TRUE(await_ticks());
}

TEST_F(Requests, TheInterrupterRaisesAPeriodToTheFloor) {
  const auto line = interrupter_->attach();
  line->set_tick_period(1);
  EXPECT_TRUE(await_ticks());
}

TEST_F(Requests, RefusesAShadowStack) {
  constexpr int unsupported = 77;
  const int status = reap(spawn([] {
    // Inline, since no function that was entered before the call could return after it.
    long result = SYS_arch_prctl;
    asm volatile("syscall" : "+a"(result) : "D"(0x5001 /* ARCH_SHSTK_ENABLE */), "S"(1) : "rcx", "r11", "memory");
    _exit(result == 0 ? RawLine().enrol() : unsupported);
    return 0;
  }));
  if (status == unsupported) GTEST_SKIP() << "this CPU or kernel has no user shadow stacks";
  EXPECT_EQ(status, EOPNOTSUPP);
}

/// Makes random calls on a few files, and predicts the answer to each.
class Fuzzer {
 public:
  explicit Fuzzer(std::uint64_t seed) : random_(seed) {}

  void step() {
    File& file = files_[random_() % files_.size()];
    const int unless_live = file.state == State::live ? 0 : ENXIO;
    switch (random_() % 8) {
      case 0:
        file = {};
        break;
      case 1:
        enrol(file);
        break;
      case 2: {
        const auto& [request, error] = bad_[random_() % bad_.size()];
        ASSERT_EQ(file.line->enrol(request), error);
        break;
      }
      case 3: {
        const std::uint64_t period_ns = random_() >> (random_() % 2 == 0 ? 46 : random_() % 64);
        const bool valid = period_ns == 0 || (period_ns >= 10'000 && period_ns <= TW_PREEMPT_MAX_PERIOD_NS);
        ASSERT_EQ(file.line->set_tick(period_ns), valid ? unless_live : EINVAL);
        break;
      }
      case 4: {
        const auto before = seen.ipis.load();
        ASSERT_EQ(file.line->send_ipi(), unless_live);
        // Half are left pending for the next call to meet.
        if (unless_live != 0 || random_() % 2 == 0) break;
        ASSERT_TRUE(spin_until([&] { return seen.ipis > before; }));
        break;
      }
      case 5:
        ASSERT_EQ(file.line->unregister(), unless_live);
        if (unless_live == 0) file.state = State::used;
        break;
      case 6:
        ASSERT_EQ(file.line->call(_IOC(random_() % 4, TW_PREEMPT_IOC_TYPE, random_() % 256, 32 + random_() % 999),
                                  reinterpret_cast<void*>(random_())),
                  ENOTTY);
        break;
      default:
        pin_to(static_cast<int>(random_() % 2));
    }
  }

 private:
  enum class State { fresh, live, used };
  struct File {
    std::unique_ptr<RawLine> line = std::make_unique<RawLine>();
    State state = State::fresh;
  };

  void enrol(File& file) {
    int expected = 0;
    for (const File& other : files_) expected = other.state == State::live ? EEXIST : expected;
    if (file.state != State::fresh) expected = EBUSY;
    ASSERT_EQ(file.line->enrol(), expected);
    if (expected == 0) file.state = State::live;
  }

  std::mt19937_64 random_;
  std::vector<BadRegistration> bad_ = bad_registrations();
  std::array<File, 2> files_;
};

TEST_F(Requests, RandomSequencesGetThePredictedAnswers) {
  std::vector<std::jthread> threads;
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    threads.emplace_back([seed] {
      Fuzzer fuzzer(seed);
      for (int step = 0; step < 2000 && !HasFailure(); ++step) {
        SCOPED_TRACE("seed " + std::to_string(seed) + ", step " + std::to_string(step));
        fuzzer.step();
      }
      EXPECT_GT(seen.ipis, 0U);
    });
  }
}

TEST_F(Requests, RandomCallsRaceOnOneFile) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const RawLine line;
    std::atomic<int> registered{0};
    const auto race = [&](int cpu) {
      pin_to(cpu);
      std::mt19937_64 random(2 * seed + cpu);
      registered += line.enrol() == 0 ? 1 : 0;
      for (int step = 0; step < 50; ++step) {
        const auto choice = random() % 64;
        const int error = choice == 0 ? line.unregister() : choice < 32 ? line.send_ipi() : line.set_tick(choice << 9);
        ASSERT_TRUE(error == 0 || error == ENXIO || error == EPERM || error == ESRCH) << error << ", seed " << seed;
      }
    };
    {
      const std::jthread other(race, 1);
      race(0);
    }
    ASSERT_EQ(registered, 1) << "seed " << seed;
  }
}

}  // namespace
}  // namespace tw::guest
