// Processes: coroutines that belong to an LP, run beside its handlers, and roll back with it. docs/processes.md is
// their manual.
//
// A process runs only during an event of its own LP, and until it next waits. All that it makes possible for others,
// by releasing a server, putting an item, interrupting or ending, happens later in the same event, in that order.
#pragma once

#include <tw/context.hpp>
#include <tw/detail/promise.hpp>
#include <tw/process_id.hpp>
#include <type_traits>
#include <utility>

namespace tw {

namespace detail {
template <std::size_t Count>
class Branches;
}  // namespace detail

/// The return type of a coroutine that ends with `co_return` of a `T`; `Process` is for one without a value. It does
/// nothing until `Context::start` starts it or another process awaits it, and one of the two must happen. Awaiting
/// it gives its value, or throws what it threw.
///
/// It outlives the call that made it, so it must take by value whatever does not: the handler's event, for one.
template <class T>
class [[nodiscard]] ProcessOf : public detail::Awaitable {
  static_assert(!std::is_reference_v<T>, "a process cannot return a reference; return a value or a pointer");

 public:
  ProcessOf(ProcessOf&& other) noexcept : frame_(std::exchange(other.frame_, nullptr)) {}
  ProcessOf& operator=(ProcessOf other) noexcept {
    std::swap(frame_, other.frame_);
    return *this;
  }
  ~ProcessOf() {
    if (frame_ == nullptr) return;
    if (frame_->strand == detail::Frame::kNotStarted) [[unlikely]] {
      detail::Scheduler::note_never_awaited("made a process and gave it to neither ctx.start nor co_await");
    }
    frame_->handle.destroy();
  }

  // For `co_await`.

  void bind(detail::Frame& caller) {
    detail::Frame& callee = unstarted();
    callee.parent = &caller;
    callee.strand = caller.strand;
  }
  /// The callee runs as a plain call, so a loop over callees that never wait needs no tail calls to bound its stack.
  bool must_wait() {
    frame_->handle.resume();
    return !frame_->handle.done();
  }
  T outcome() {
    if (frame_->throwing) [[unlikely]] {
      detail::Scheduler::running().throw_kept(*frame_);
    }
    if constexpr (!std::is_void_v<T>) return std::move(*frame_->value);
  }

 private:
  friend class Context;
  template <class, class...>
  friend struct detail::Promise;
  template <std::size_t>
  friend class detail::Branches;

  explicit ProcessOf(detail::Returning<T>& frame) : frame_(&frame) {}

  [[nodiscard]] detail::Frame& unstarted() const {
    if (frame_ == nullptr || frame_->strand != detail::Frame::kNotStarted) [[unlikely]] {
      detail::Scheduler::Support::fail("started or awaited one process twice");
    }
    return *frame_;
  }
  detail::Frame& release() {
    detail::Frame& frame = unstarted();
    frame_ = nullptr;
    return frame;
  }

  detail::Returning<T>* frame_;
};

// NOLINTBEGIN(readability-convert-member-functions-to-static): the context stands for the running call
inline ProcessId Context::start(Process process) { return detail::Scheduler::running().start(process.release()); }

inline detail::Sleep Context::wait(Time delay) { return detail::Sleep{delay}; }

template <class E>
detail::Receive<E> Context::receive(Time patience) {
  static_assert(detail::Sendable<E>, "ctx.receive<E>() needs an event type, one that the LP lists in its Events");
  return detail::Receive<E>{patience};
}

template <class Condition>
detail::Until<Condition> Context::until(Condition condition, Time patience) {
  static_assert(
      requires { static_cast<bool>(condition()); },
      "ctx.until needs a function that it can ask again and again, such as [&] { return stock > 0; }");
  static_assert(!detail::kMayBeDestroyedTwice<Condition>,
                "this GCC destroys a lambda's captures twice within a co_await; capture by reference, with [&]");
  return {std::move(condition), patience};
}

inline detail::Join Context::join(ProcessId process, Time patience) { return {process, patience}; }

inline void Context::interrupt(ProcessId process, int cause) { detail::Scheduler::running().interrupt(process, cause); }
// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace tw
