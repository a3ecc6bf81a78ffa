#include "tests/guest/support.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <system_error>
#include <thread>

#include "preempt/interrupt.hpp"

void tw::preempt::on_interrupt(Interrupt kind, std::uintptr_t instruction_pointer) noexcept {
  ++(kind == Interrupt::ipi ? guest::seen.ipis : guest::seen.ticks);
  if (const auto hook = guest::seen.hook.load()) hook(instruction_pointer);
}

namespace tw::guest {
namespace {

using namespace std::chrono_literals;

void check(int error, const char* what) {
  if (error != 0) throw std::system_error(error, std::generic_category(), what);
}

void dawdle() {
  for (int i = 0; i < 5000; ++i) asm volatile("");
}

}  // namespace

std::uint64_t counter(const std::string& name) {
  std::uint64_t value = 0;
  if (!(std::ifstream("/sys/class/misc/tw_preempt/" + name) >> value)) throw std::runtime_error("no counter " + name);
  return value;
}

void pin_to(int cpu) {
  cpu_set_t set{};
  CPU_SET(cpu, &set);
  check(sched_setaffinity(0, sizeof set, &set) == 0 ? 0 : errno, "sched_setaffinity");
}

bool spin_until(const std::function<bool()>& done) {
  const auto deadline = Clock::now() + 1min;
  while (!done()) {
    if (Clock::now() > deadline) return false;
    dawdle();
  }
  return true;
}

void spin_for(std::chrono::milliseconds time) {
  const auto end = Clock::now() + time;
  while (Clock::now() < end) dawdle();
}

bool await_ticks(std::uint64_t count) {
  const auto goal = seen.ticks + count;
  return spin_until([&] { return seen.ticks >= goal; });
}

pid_t spawn(const std::function<int()>& body) {
  const pid_t child = fork();
  check(child < 0 ? errno : 0, "fork");
  if (child == 0) _exit([&]() noexcept { return body(); }());
  return child;
}

int reap(pid_t child) {
  int status = 0;
  check(waitpid(child, &status, 0) == child ? 0 : errno, "waitpid");
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

std::uint64_t timer_firings() { return counter("ticks") + counter("ipis") + counter("deferred"); }

bool timers_are_silent() {
  const auto before = timer_firings();
  spin_for(50ms);
  return timer_firings() == before;
}

// Without O_CLOEXEC, so that exec can be tested with the file open.
RawLine::RawLine() : descriptor_(open(TW_PREEMPT_DEVICE, O_RDWR)) { check(descriptor_ < 0 ? errno : 0, "open"); }

tw_preempt_registration RawLine::valid_registration() {
  return {.version = TW_PREEMPT_VERSION,
          .flags = 0,
          .mailbox = reinterpret_cast<std::uintptr_t>(&tw_mailbox),
          .trampoline_start = reinterpret_cast<std::uintptr_t>(tw_trampoline),
          .trampoline_end = reinterpret_cast<std::uintptr_t>(tw_trampoline_end)};
}

int RawLine::call(unsigned long request, const void* argument) const {
  return ioctl(descriptor_, request, argument) == 0 ? 0 : errno;
}

void RawLine::arm(std::uint64_t period_ns) const {
  check(enrol(), "register");
  check(set_tick(period_ns), "set tick");
}

void RawLine::close() {
  if (descriptor_ >= 0) ::close(descriptor_);
  descriptor_ = -1;
}

void GuestTest::SetUp() {
  cpu_set_t both{};
  CPU_SET(0, &both);
  CPU_SET(1, &both);
  ASSERT_EQ(sched_setaffinity(0, sizeof both, &both), 0);
  seen.ticks = 0;
  seen.ipis = 0;
  interrupter_ = preempt::open_kmod_interrupter();
}

void GuestTest::TearDown() {
  seen.hook = nullptr;
  EXPECT_EQ(counter("threads"), 0U);
}

}  // namespace tw::guest

int main(int argc, char** argv) {
  // Some of the tests load modules and turn CPUs off.
  std::string command_line;
  std::getline(std::ifstream("/proc/cmdline"), command_line);
  if (command_line.find("tw_guest") == std::string::npos) {
    std::cerr << "These tests run only in the guest: use ctest -L guest\n";
    return 2;
  }
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
