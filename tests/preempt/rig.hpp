// A stand-in for a worker: it runs handlers on fibers, and can interrupt them.
#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

#include "preempt/fiber.hpp"
#include "preempt/interrupter.hpp"
#include "preempt/thread_state.hpp"

namespace tw::preempt {

#if defined(__SANITIZE_THREAD__)
#define SKIP_UNDER_TSAN(why) GTEST_SKIP() << "ThreadSanitizer " << (why)
#else
#define SKIP_UNDER_TSAN(why) static_cast<void>(0)
#endif
inline constexpr const char* kDelaysSignals = "delivers a signal late, from its own code, which is no safe point";
inline constexpr const char* kShallowStack = "has a shadow stack too small for a deep recursion";

/// A fiber, and memory that stands in for its LP's: what the handler allocates is forgotten at the next `run`.
class Job {
 public:
  Job();
  Exit run(std::function<void()> handler);
  Exit resume();
  [[nodiscard]] std::string_view cause() const { return fiber_.cause(); }

  /// For the allocator hooks.
  void* allocate(std::size_t bytes);

 private:
  std::function<void()> handler_;
  std::size_t slot_;
  std::size_t used_bytes_ = 0;
  Fiber fiber_;
};

/// Interrupts by signals, or by the module if TW_TEST_INTERRUPTS is "kmod".
class Rig : public testing::Test {
 public:
  Rig();
  ~Rig() override;

 protected:
  static constexpr std::int64_t kFastTickNs = 20'000;

  static std::uint64_t ticks() { return this_thread.ticks.load(); }
  static void await_ticks(std::uint64_t count) {
    for (const std::uint64_t until = ticks() + count; ticks() < until;) {
    }
  }

  /// Raises the flag and turns ticks on.
  void press() {
    flag = 1;
    line->set_tick_period(kFastTickNs);
  }

  std::atomic<std::uint32_t> flag{0};
  FaultCapture capture;
  std::unique_ptr<Interrupter> interrupter;
  std::unique_ptr<Line> line;
  Job job;
};

/// In use on the C library's heap.
std::size_t heap_bytes();
std::size_t resident_bytes();

/// 0, but not to the compiler.
inline volatile int zero = 0;

/// Calls `at_bottom` with at least `bytes` more of the stack in use, in small frames.
void descend(std::size_t bytes, const std::function<void()>& at_bottom);
/// Calls `at_each_level` until the stack runs out.
void descend_for_ever(const std::function<void()>& at_each_level);

}  // namespace tw::preempt
