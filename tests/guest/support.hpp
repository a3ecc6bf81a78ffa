// What the module's tests share. They supply their own `on_interrupt`, to see each delivery.
#pragma once

#include <gtest/gtest.h>
#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "preempt/kmod_interrupter.hpp"
#include "preempt/trampoline.hpp"

namespace tw::guest {

using Clock = std::chrono::steady_clock;
inline constexpr std::int64_t tick_ns = 100'000;

/// What one thread's handler has seen. The counts order nothing; they are atomic for the readers' sake.
struct Seen {
  std::atomic<std::uint64_t> ticks{0};
  std::atomic<std::uint64_t> ipis{0};
  std::atomic<void (*)(std::uintptr_t instruction_pointer)> hook{nullptr};
};
inline constinit thread_local Seen seen;

/// A file of /sys/class/misc/tw_preempt.
std::uint64_t counter(const std::string& name);
std::uint64_t timer_firings();
void pin_to(int cpu);
/// Stays in user mode, but for the clock, until `done()`. False if that takes a minute.
bool spin_until(const std::function<bool()>& done);
void spin_for(std::chrono::milliseconds time);
bool await_ticks(std::uint64_t count = 20);
/// Runs `body` in a child process, which exits with what it returns.
pid_t spawn(const std::function<int()>& body);
/// The exit status, or 128 plus the signal.
int reap(pid_t child);

/// The device without the interrupter. Each call returns 0 or an errno.
class RawLine {
 public:
  RawLine();
  RawLine(const RawLine&) = delete;
  RawLine& operator=(const RawLine&) = delete;
  ~RawLine() { close(); }

  static tw_preempt_registration valid_registration();

  int call(unsigned long request, const void* argument = nullptr) const;
  int enrol(const tw_preempt_registration& request = valid_registration()) const {
    return call(TW_PREEMPT_REGISTER, &request);
  }
  int set_tick(std::uint64_t period_ns) const { return call(TW_PREEMPT_SET_TICK, &period_ns); }
  int send_ipi() const { return call(TW_PREEMPT_SEND_IPI); }
  int unregister() const { return call(TW_PREEMPT_UNREGISTER); }
  /// Registers, and starts ticks. Throws if either fails.
  void arm(std::uint64_t period_ns = tick_ns) const;
  void close();
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

class GuestTest : public testing::Test {
 protected:
  void SetUp() override;
  /// Checks that the test left no thread registered.
  void TearDown() override;

  std::unique_ptr<preempt::Interrupter> interrupter_;
};

/// The module's timers have stopped: none fires in 50 ms.
bool timers_are_silent();

}  // namespace tw::guest
