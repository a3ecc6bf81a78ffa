// The one rule for when a fiber may be parked, and the ways of getting to it.
#include <cerrno>
#include <csignal>

#include "preempt/fiber_core.hpp"
#include "preempt/holdings.hpp"
#include "preempt/hooks.hpp"
#include "preempt/interrupt.hpp"
#include "preempt/stack_walk.hpp"
#include "preempt/thread_state.hpp"

// The thread's state is shared only with its own handlers, so all its atomics are relaxed, between signal fences.
namespace tw::preempt {
namespace {

bool is_guarded() { return this_thread.guards.load(std::memory_order_relaxed) != 0; }

[[gnu::always_inline]] inline std::uintptr_t this_frame() {
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
}

/// In platform mode, just come from application mode. If a library call is in the way, its return will poll.
bool at_safe_point(FiberCore& core, std::uintptr_t interrupted_at) {
  const ExceptionState& exceptions = exception_state();
  if (is_guarded() || !holdings.empty() || exceptions.caught != nullptr || exceptions.uncaught != 0) return false;
  // A handler on an alternate signal stack, or a coroutine of the model's own.
  if (!core.stack().contains(this_frame())) return false;

  WalkPacer& pacer = core.pacer();
  if (!pacer.may_walk()) return false;
  const Walk walk = walk_stack(core, interrupted_at, pacer.frame_limit());
  switch (walk.found) {
    case Frames::safe:
      return true;
    case Frames::library:
      // Without a hook nothing would end a pause, and the next poll may well be outside the call.
      if (!walk.call) break;
      hook_return(core, *walk.call);
      [[fallthrough]];
    case Frames::hooked:
    case Frames::unreadable:
      pacer.found_unsafe(walk.frames);
      break;
    case Frames::too_deep:
      pacer.hit_limit();
      break;
    case Frames::nested:
      break;
  }
  return false;
}

void mask_signal(int how, int signal) {
  if (signal == 0) return;
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  pthread_sigmask(how, &set, nullptr);
}

void park_if_safe(Trigger trigger, std::uintptr_t interrupted_at, int blocked_signal) {
  FiberCore* const core = running_core();
  if (core == nullptr || !in_application()) return;
  set_application(false);
  if (at_safe_point(*core, interrupted_at)) {
    this_thread.parked_by = trigger;
    // The signal is open only in platform mode, where its handler returns at once, so frames cannot pile up.
    mask_signal(SIG_UNBLOCK, blocked_signal);
    core->park();
    mask_signal(SIG_BLOCK, blocked_signal);
  }
  set_application(true);
}

/// A library that has called back, as stdio does into the engine, may hold a lock. Its return will poll.
bool wait_for_library(FiberCore& core) {
  if (!core.stack().has_reserve_to_spare(this_frame())) return false;
  set_application(false);
  const Walk walk = walk_stack(core, 0, kOverflowWalkFrames);
  if (walk.call) hook_return_unless_hooked_above(core, *walk.call);
  set_application(true);
  return walk.call || walk.found == Frames::hooked;
}

void resolve_overflow() {
  FiberCore* const core = running_core();
  if (core == nullptr || !in_application() || is_guarded()) return;
  if (core->stack().depth(this_frame()) > Stack::kPromisedBytes) {
    if (wait_for_library(*core)) return;
    fail("stack overflow");
  }
  // The model is within the stack that it was promised, so only the call needed more, and the event goes on.
  core->stack().close_reserve();
  this_thread.overflow_pending.store(false, std::memory_order_relaxed);
}

}  // namespace

void yield_if_safe() { park_if_safe(Trigger::poll, 0, 0); }
void yield_if_safe_for(Trigger trigger) { park_if_safe(trigger, 0, 0); }

void honour_requests() {
  if (this_thread.overflow_pending.load(std::memory_order_relaxed)) resolve_overflow();
  if (flag_raised()) yield_if_safe();
}

void on_interrupt(Interrupt kind, std::uintptr_t instruction_pointer, int blocked_signal) noexcept {
  if (kind == Interrupt::tick) this_thread.ticks.fetch_add(1, std::memory_order_relaxed);
  if (!in_application() || !flag_raised() || instruction_pointer == 0) return;
  const int saved_errno = errno;
  park_if_safe(kind == Interrupt::tick ? Trigger::tick : Trigger::ipi, instruction_pointer, blocked_signal);
  errno = saved_errno;
}

void on_interrupt(Interrupt kind, std::uintptr_t instruction_pointer) noexcept {
  on_interrupt(kind, instruction_pointer, 0);
}

void enter_guard() {
  this_thread.guards.store(this_thread.guards.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

void leave_guard() {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  const std::uint32_t guards = this_thread.guards.load(std::memory_order_relaxed);
  if (guards == 0) return;  // A lock that was taken outside the event.
  this_thread.guards.store(guards - 1, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (guards == 1) poll();
}

/// Called by the return hook.
extern "C" [[gnu::used]] void tw_library_returned() {
  FiberCore& core = *running_core();
  forget_hook(core);
  core.pacer().end_pause();
  poll();
}

}  // namespace tw::preempt
