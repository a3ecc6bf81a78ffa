// How an LP class, which declares nothing for them, comes to hold processes. In a program that uses processes, each
// LP's object is followed by a pointer to its scheduler, and each call to the LP goes through these hooks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <tw/context.hpp>

namespace tw::detail {

using HandlerFunction = void (*)(void* lp, Context& ctx, const Event& event);

struct ProcessHooks {
  /// The type of the event that ends a timed wait, and its handler.
  const std::uint16_t* wake_type;
  void (*wake)(Scheduler** slot, const Event& event);
  /// Gives an event to a process that waits for it, or else to `handler`.
  void (*handle)(Scheduler** slot, HandlerFunction handler, void* lp, Context& ctx, const Event& event);
  /// Before any other call to the LP. With null, the call may not use processes.
  void (*enter)(Scheduler** slot);
  /// After a constructor.
  void (*run_due)(Scheduler** slot);
};

/// Set before `main` if the linker takes in the scheduler. Any other program pays nothing for processes.
[[gnu::visibility("default")]] extern constinit const ProcessHooks* process_hooks;

template <class Lp>
inline constexpr std::size_t kSchedulerOffset = (sizeof(Lp) + alignof(void*) - 1) / alignof(void*) * alignof(void*);

template <class Lp>
Scheduler** scheduler_slot(void* lp) {
  return reinterpret_cast<Scheduler**>(static_cast<std::byte*>(lp) + kSchedulerOffset<Lp>);
}

/// Wraps a function that constructs an `Lp`, so that the constructor may start processes.
template <class Lp, class Construct>
auto with_processes(Construct construct) {
  return [construct](void* place, Context& ctx) {
    if (process_hooks != nullptr) {
      *scheduler_slot<Lp>(place) = nullptr;
      process_hooks->enter(scheduler_slot<Lp>(place));
    }
    construct(place, ctx);
    if (process_hooks != nullptr) process_hooks->run_due(scheduler_slot<Lp>(place));
  };
}

}  // namespace tw::detail
