// A stack on which code can be left midway, and later resumed or dropped.
#pragma once

#include <memory>
#include <string_view>

#include "preempt/process_handlers.hpp"

namespace tw::preempt {

enum class Exit { returned, interrupted, failed };

class FiberCore;

/// Gives a handler 8 MiB of stack. `run` and `resume` are called in platform mode from a thread's own stack, never
/// from another Fiber, and return in platform mode. A parked fiber resumes only on the thread that ran it.
class Fiber {
 public:
  /// Throws std::bad_alloc if the stack cannot be mapped.
  Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  /// Runs `body`, which must not throw, from the top of the stack; whatever was parked here is dropped. Costs a
  /// few tens of nanoseconds.
  Exit run(void (*body)(void*), void* argument);
  /// Continues after `Exit::interrupted`.
  Exit resume();
  /// Why the last exit was `Exit::failed`.
  [[nodiscard]] std::string_view cause() const;

 private:
  friend FiberCore* running_core();

  std::unique_ptr<FiberCore> core_;
};

/// While one lives, a fault in application mode on this thread ends the fiber with `Exit::failed`. A fault in
/// platform mode kills the process as usual. A thread may have several, and destroys its own, in any order.
class FaultCapture {
 public:
  FaultCapture();
  FaultCapture(const FaultCapture&) = delete;
  FaultCapture& operator=(const FaultCapture&) = delete;
  ~FaultCapture();

 private:
  ProcessHandlers handlers_;
};

}  // namespace tw::preempt
