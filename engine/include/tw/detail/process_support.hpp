// The little that processes need of the engine beyond the public calls: facts about the run, for their faults.
#pragma once

#include <cstdint>
#include <string_view>
#include <tw/context.hpp>

namespace tw {

namespace detail {
inline constexpr std::string_view kNoSnapshotOfProcesses =
    "a snapshot cannot hold processes or their resources, since a coroutine cannot be serialised. Run without "
    "snapshots, or write the LP with handlers alone";
}  // namespace detail

class Context::ProcessSupport {
 public:
  static Context& context();
  /// Null outside an LP's constructor, handlers and `finish`.
  static detail::Scheduler** slot() {
    return detail::running_fields != nullptr ? detail::running_fields->scheduler_slot_ : nullptr;
  }
  /// Only within such a call.
  static detail::Scheduler** slot_of_call() { return fields().scheduler_slot_; }
  static void set_slot(detail::Scheduler** slot) { fields().scheduler_slot_ = slot; }

  /// Fails the call if its LP may not come to hold a process or a resource. `deed` and `thing` say what it did.
  static void admit(const char* deed, const char* thing);
  [[nodiscard]] static bool lp_handles(std::uint16_t event_type);
  /// Whether this lies on the stack of the running call, or in its event.
  [[nodiscard]] static bool ends_with_call(const void* address);

  /// Outside an LP it throws InputError instead.
  [[noreturn]] static void fail(std::string_view message);
  /// As if the exception that is being handled had left the call.
  [[noreturn]] static void fail_with_exception();
};

}  // namespace tw
