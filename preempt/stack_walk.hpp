// What is on the running fiber's stack, and the hook that brings control back when a library call returns.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tw::preempt {

class FiberCore;

enum class Frames {
  /// Only model code, down to the fiber's entry.
  safe,
  /// A library call is under way.
  library,
  /// A library call is under way, and its return is hooked already.
  hooked,
  /// The code is a signal handler, or another interrupt.
  nested,
  /// The limit was reached before the fiber's entry.
  too_deep,
  /// Code without unwind tables.
  unreadable
};

struct Walk {
  Frames found = Frames::unreadable;
  std::size_t frames = 0;
  /// Where the outermost library call that was seen keeps its return address, if that can be hooked.
  std::uintptr_t* return_slot = nullptr;
};

/// How far up an overflowed stack a library call is looked for.
inline constexpr std::size_t kOverflowWalkFrames = 64;

/// Call it once, before any walk.
void prepare_stack_walks();

/// Walks from the caller, or, if `interrupted_at` is not 0, from the code that was interrupted there. In platform
/// mode; async-signal-safe.
Walk walk_stack(const FiberCore& core, std::uintptr_t interrupted_at, std::size_t frame_limit);

/// Makes the call whose return address is in `slot` poll as it returns. A fiber has room for one hook, so the stack
/// must be known to hold no other.
void hook_return(FiberCore& core, std::uintptr_t* slot);

/// Whether a frame above `slot` has a hook, for a walk that did not reach the fiber's entry. It may also be true of a
/// hook whose frame an exception has unwound or a dropped event has left.
bool may_be_hooked_above(FiberCore& core, const std::uintptr_t* slot);

}  // namespace tw::preempt
