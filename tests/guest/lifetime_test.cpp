// Threads, processes, files and memory that go away while a line is armed.
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <thread>
#include <vector>

#include "tests/guest/support.hpp"

namespace tw::guest {
namespace {

using namespace std::chrono_literals;

class Lifetime : public GuestTest {};

bool is_refused_everything(const RawLine& line) {
  return line.send_ipi() == EPERM && line.set_tick(0) == EPERM && line.unregister() == EPERM;
}

TEST_F(Lifetime, AThreadExits) {
  const RawLine line;
  std::thread([&] {
    line.arm();
    EXPECT_TRUE(await_ticks());
  }).join();
  // A join returns a moment before the thread lets go of its memory.
  EXPECT_TRUE(spin_until([&] { return line.send_ipi() == ESRCH; }));
  // This thread takes over the first one's stack, and with it the mailbox's address.
  std::thread([] {
    EXPECT_TRUE(timers_are_silent());
    EXPECT_EQ(seen.ticks, 0U);
  }).join();
}

TEST_F(Lifetime, AProcessExits) {
  for (int round = 0; round < 10; ++round) {
    const pid_t child = spawn([] {
      const RawLine line;
      line.arm(TW_PREEMPT_MIN_PERIOD_NS);
      _exit(await_ticks() ? line.send_ipi() : -1);
      return -1;
    });
    ASSERT_EQ(reap(child), 0);
  }
  EXPECT_TRUE(timers_are_silent());
}

TEST_F(Lifetime, AProcessIsKilled) {
  for (int round = 0; round < 10; ++round) {
    // Every other time, the file outlives the process.
    const auto shared = round % 2 == 0 ? std::make_unique<RawLine>() : nullptr;
    const auto goal = counter("ipis") + 10;
    const pid_t child = spawn([&] {
      const RawLine own;
      const RawLine& line = shared ? *shared : own;
      line.arm();
      const std::jthread sender([&] { spin_until([&] { return line.send_ipi() != 0; }); });
      spin_for(1min);
      return 0;
    });
    EXPECT_TRUE(spin_until([&] { return counter("ipis") >= goal; }));
    kill(child, SIGKILL);
    ASSERT_EQ(reap(child), 128 + SIGKILL);
    ASSERT_TRUE(timers_are_silent());
  }
}

TEST_F(Lifetime, AForkedChildIsLeftAloneAndCannotUseTheFile) {
  const RawLine line;
  line.arm();
  const pid_t child = spawn([&] {
    const auto inherited = seen.ticks.load();
    spin_for(50ms);
    if (seen.ticks != inherited) return 1;
    if (!is_refused_everything(line) || line.enrol() != EBUSY) return 2;
    const RawLine own;
    own.arm();
    return await_ticks() ? 0 : 3;
  });
  // A write after the fork must not part the thread from the page that the module holds.
  EXPECT_TRUE(await_ticks(200));
  EXPECT_EQ(reap(child), 0);
  EXPECT_TRUE(await_ticks());
  EXPECT_EQ(seen.ipis, 0U);
}

TEST_F(Lifetime, AProcessThatSharesTheMemoryCannotUseTheFile) {
  RawLine line;
  line.arm();
  std::vector<char> stack(1 << 20);
  const auto body = [](void* file) { return is_refused_everything(*static_cast<RawLine*>(file)) ? 0 : 1; };
  const pid_t child = clone(body, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &line);
  ASSERT_GT(child, 0);
  EXPECT_EQ(reap(child), 0);
}

TEST_F(Lifetime, AProcessExecs) {
  const RawLine line;
  const pid_t child = spawn([&] {
    line.arm(TW_PREEMPT_MIN_PERIOD_NS);
    if (!await_ticks()) return 1;
    // It has no trampoline, so a tick would kill it.
    execl("/bin/sh", "sh", "-c", "i=0; while [ $i -lt 2000 ]; do i=$((i + 1)); done; exit 42", nullptr);
    return 2;
  });
  EXPECT_EQ(reap(child), 42);
  EXPECT_TRUE(is_refused_everything(line));
  EXPECT_TRUE(timers_are_silent());
}

TEST_F(Lifetime, TheFileIsClosedByAnotherThreadWithAnIpiUnderWay) {
  for (int round = 0; round < 100; ++round) {
    pin_to(0);
    RawLine line;
    line.arm(TW_PREEMPT_MIN_PERIOD_NS);
    std::atomic<bool> closed{false};
    const std::jthread closer([&] {
      pin_to(1);
      EXPECT_EQ(line.send_ipi(), 0);
      line.close();
      closed = true;
    });
    ASSERT_TRUE(spin_until([&] { return closed.load(); }));
  }
  EXPECT_TRUE(timers_are_silent());
}

TEST_F(Lifetime, ALineEndsThoughAChildHoldsItsFile) {
  auto line = interrupter_->attach();
  line->set_tick_period(tick_ns);
  const pid_t child = spawn(pause);
  line.reset();
  EXPECT_TRUE(timers_are_silent());
  EXPECT_NO_THROW(interrupter_->attach());
  kill(child, SIGKILL);
  reap(child);
}

TEST_F(Lifetime, TheMailboxIsUnmapped) {
  void* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(page, MAP_FAILED);
  auto request = RawLine::valid_registration();
  request.mailbox = reinterpret_cast<std::uintptr_t>(page);
  const RawLine line;
  ASSERT_EQ(line.enrol(request), 0);
  static_cast<tw_preempt_mailbox*>(page)->state = TW_PREEMPT_MASKED;
  // Zeroes take its place. The module must go on reading the page that it pinned.
  ASSERT_EQ(mmap(page, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0), page);
  ASSERT_EQ(line.set_tick(tick_ns), 0);
  EXPECT_TRUE(spin_until([] { return !timers_are_silent(); }));
  EXPECT_EQ(seen.ticks, 0U);
  munmap(page, 4096);
}

}  // namespace
}  // namespace tw::guest
