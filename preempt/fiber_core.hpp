// The inside of a Fiber, for the rest of this part.
#pragma once

#include <cstdint>

#include "preempt/cause.hpp"
#include "preempt/fiber.hpp"
#include "preempt/sanitizer_fiber.hpp"
#include "preempt/stack.hpp"
#include "preempt/thread_state.hpp"
#include "preempt/walk_pacer.hpp"

namespace tw::preempt {

class FiberCore {
 public:
  FiberCore() = default;
  FiberCore(const FiberCore&) = delete;
  FiberCore& operator=(const FiberCore&) = delete;
  ~FiberCore();

  // From the thread's own stack.
  void load(void (*body)(void*), void* argument);
  Exit enter();
  [[nodiscard]] bool parked() const { return context_ != nullptr && exit_ == Exit::interrupted; }

  // From the fiber.
  /// In platform mode. Preserves errno.
  void park();
  /// The caller has written the reason to `cause()`.
  [[noreturn]] void leave_failed();

  /// Call it before the stack below `frame` is used again without its frames having returned.
  void forget_frames_below(std::byte* frame) {
    SanitizerFiber::unpoison(stack_.bottom(), static_cast<std::size_t>(frame - stack_.bottom()));
  }

  /// Frames above this address belong to the fiber's entry.
  [[nodiscard]] std::uintptr_t body_frame() const { return body_frame_; }
  [[nodiscard]] Stack& stack() { return stack_; }
  [[nodiscard]] Cause& cause() { return cause_; }
  [[nodiscard]] WalkPacer& pacer() { return pacer_; }

 private:
  [[noreturn]] void serve(void* host);
  void call_body();
  void leave(Exit exit);
  void drop();

  /// Where the fiber left off; null if it has no frames worth returning to.
  void* context_ = nullptr;
  void* host_ = nullptr;
  Exit exit_ = Exit::returned;
  void (*body_)(void*) = nullptr;
  void* argument_ = nullptr;
  std::uintptr_t body_frame_ = 0;
  Stack stack_;
  WalkPacer pacer_;
  SanitizerFiber sanitizer_;
  Cause cause_;
};

/// Null on a thread's own stack.
inline FiberCore* running_core() { return this_thread.fiber == nullptr ? nullptr : this_thread.fiber->core_.get(); }

}  // namespace tw::preempt
