// What is on the running fiber's stack, and the hook that brings control back when a library call returns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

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

/// A library call whose return can be hooked.
struct HookableCall {
  /// Where it keeps its return address, and what must be put there.
  std::uintptr_t* slot = nullptr;
  std::uintptr_t hooked_value = 0;
  /// Whether the slot is in the call's own frame. If not, it lasts only until the signal handler returns.
  bool slot_is_in_frame = false;
  std::uintptr_t return_address = 0;
  std::uintptr_t caller_stack_pointer = 0;
};

struct Walk {
  Frames found = Frames::unreadable;
  std::size_t frames = 0;
  /// The outermost library call that was seen, if that can be hooked.
  std::optional<HookableCall> call;
};

/// How far up an overflowed stack a library call is looked for.
inline constexpr std::size_t kOverflowWalkFrames = 64;

/// Call it once, before any walk.
void prepare_stack_walks();

/// Walks from the caller, or, if `interrupted_at` is not 0, from the code that was interrupted there. In platform
/// mode; async-signal-safe.
Walk walk_stack(const FiberCore& core, std::uintptr_t interrupted_at, std::size_t frame_limit);

/// Makes the call poll as it returns. A fiber has room for one hook, so the stack must be known to hold no other.
void hook_return(FiberCore& core, const HookableCall& call);

/// The same after a walk that did not reach the fiber's entry: does nothing if a frame above the call may have a hook.
/// That may also be taken for true of a hook whose frame an exception has unwound.
void hook_return_unless_hooked_above(FiberCore& core, const HookableCall& call);

/// Call it once the hook has run, and when the fiber's frames are dropped.
void forget_hook(FiberCore& core);

}  // namespace tw::preempt
