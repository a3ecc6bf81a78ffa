// Whether the calling thread may be preempted now.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

namespace tw::preempt {

class Fiber;

/// What made the running code look at its flag. The end of a guard, and the return from a library call, are polls.
enum class Trigger : std::uint8_t { none, poll, tick, ipi };

/// Read by the thread's own interrupt handlers.
struct ThreadState {
  /// Raised to ask for the running code to be parked. The worker points it at the running event's flag.
  std::atomic<const std::atomic<std::uint32_t>*> flag{nullptr};
  /// Application mode: the model's code is running, on a fiber. Everything else is platform mode.
  std::atomic<bool> application{false};
  /// The stack ran out in code that could not be left midway, so its reserve was opened. The next poll
  /// decides whether the fiber fails.
  std::atomic<bool> overflow_pending{false};
  /// Guarded scopes, locks and static initialisers that the running code is inside.
  std::atomic<std::uint32_t> guards{0};
  /// Of those, the static initialisers, whose allocations must outlive a rollback.
  std::uint32_t static_initialisers = 0;
  /// Counts the returns from engine and allocator calls, which nic::TickPolicy takes as input.
  std::uint32_t mode_switches = 0;
  std::atomic<std::uint64_t> ticks{0};
  Fiber* fiber = nullptr;
  /// Set as a fiber is parked, for whoever ran it.
  Trigger parked_by = Trigger::none;
};

inline constinit thread_local ThreadState this_thread;

// Only the thread itself and its handlers touch the mode, so signal fences are all the ordering that it needs.
inline bool in_application() { return this_thread.application.load(std::memory_order_relaxed); }
inline void set_application(bool on) {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  this_thread.application.store(on, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

/// Parks the running fiber if this is a safe point, and otherwise returns, leaving the request pending.
void yield_if_safe();
/// The same, for an interrupt that is only simulated.
void yield_if_safe_for(Trigger trigger);

/// Fails the running fiber if it has overflowed its stack, or else yields if the flag is raised.
void honour_requests();

// Relaxed: the flag is only a hint, and whoever takes over decides from data that has its own ordering.
inline bool flag_raised() {
  const auto* flag = this_thread.flag.load(std::memory_order_relaxed);
  return flag != nullptr && flag->load(std::memory_order_relaxed) != 0;
}

inline void poll() {
  if (flag_raised() || this_thread.overflow_pending.load(std::memory_order_relaxed)) [[unlikely]] {
    honour_requests();
  }
}

/// Called as an engine or allocator call returns to the model.
inline void leave_engine_call() {
  ++this_thread.mode_switches;
  poll();
}

/// Leaves the running fiber for good, without unwinding: its `run` or `resume` returns `Exit::failed`.
[[noreturn]] void fail(std::string_view cause);

void enter_guard();
/// Leaving the outermost guard parks the fiber if the flag was raised meanwhile.
void leave_guard();

/// Engine code called from a model. It is never left midway, and a request that came meanwhile is honoured on the
/// way out.
class PlatformScope {
 public:
  PlatformScope() : from_application_(in_application()) { set_application(false); }
  PlatformScope(const PlatformScope&) = delete;
  PlatformScope& operator=(const PlatformScope&) = delete;
  ~PlatformScope() {
    if (!from_application_) return;
    set_application(true);
    leave_engine_call();
  }

 private:
  bool from_application_;
};

}  // namespace tw::preempt
