// What the compiler needs to make a coroutine of a function that returns a process.
#pragma once

#include <coroutine>
#include <memory>
#include <optional>
#include <tw/detail/waits.hpp>
#include <type_traits>
#include <utility>

namespace tw::detail {

template <class T>
inline constexpr bool kAwaitable = std::is_base_of_v<Awaitable, std::remove_cvref_t<T>>;

template <class T>
struct Returning : Frame {
  void return_value(T given) { value.emplace(std::move(given)); }
  std::optional<T> value;
};

template <>
struct Returning<void> : Frame {
  static void return_void() {}
};

/// GCC would move an awaiter that `await_transform` returned by reference, and so keep two in the frame. All of the
/// work is done before the coroutine suspends, which is safe since nothing can resume it while any process runs.
template <class Thing>
struct Awaiter {
  bool await_ready() { return !thing.must_wait(); }
  static void await_suspend(std::coroutine_handle<> /*handle*/) {}
  decltype(auto) await_resume() { return thing.outcome(); }

  Thing& thing;
};

/// Fails the event if `object`, to which a process is given a reference, ends with the running call.
void check_outlives_call(const void* object);

/// `Parameters` are those of the coroutine, after the object of a member function.
template <class T, class... Parameters>
struct Promise : Returning<T> {
  template <class... Arguments>
  requires(sizeof...(Arguments) == sizeof...(Parameters)) explicit Promise(Arguments&... arguments) {
    (check<Parameters>(arguments), ...);
  }
  /// Clang names a lambda among the parameters but does not pass it, so nothing tells how long its captures last.
  template <class... Arguments>
  requires(sizeof...(Arguments) + 1 == sizeof...(Parameters)) explicit Promise(Arguments&... arguments) {
    check_lambda<Parameters...>(arguments...);
  }
  Promise(const Promise&) = delete;
  Promise& operator=(const Promise&) = delete;
  ~Promise() {
    if (this->timed) Scheduler::running().cancel_timer(*this);
  }

  ProcessOf<T> get_return_object() {
    this->handle = std::coroutine_handle<Promise>::from_promise(*this);
    return ProcessOf<T>{*this};
  }
  static std::suspend_always initial_suspend() noexcept { return {}; }
  static std::suspend_always final_suspend() noexcept { return {}; }
  void unhandled_exception() { Scheduler::running().keep_exception(*this); }

  template <class Thing>
  auto await_transform(Thing&& thing) {
    static_assert(kAwaitable<Thing>,
                  "a process can co_await only a process, or a wait from its context or from a resource; for a delay "
                  "write ctx.wait(delay), and for a tw::ProcessId ctx.join(id)");
    static_assert(!kAwaitable<Thing> || !std::is_reference_v<Thing>,
                  "a process or a wait is awaited only once, so one in a variable needs co_await std::move(variable)");
    if constexpr (kAwaitable<Thing>) {
      thing.bind(*this);
      return Awaiter<std::remove_reference_t<Thing>>{thing};
    } else {
      return std::suspend_never{};
    }
  }

 private:
  template <class Lambda, class... Rest, class... Arguments>
  static void check_lambda(Arguments&... arguments) {
    if constexpr (!std::is_empty_v<std::remove_reference_t<Lambda>>) {
      Scheduler::Support::fail(
          "made a process of a lambda's captures, and with Clang these may end before the process does; pass the "
          "values as parameters instead");
    }
    (check<Rest>(arguments), ...);
  }

  template <class Parameter, class Argument>
  static void check(Argument& argument) {
    using Referent = std::remove_cvref_t<Parameter>;
    if constexpr (std::is_pointer_v<Parameter> && std::is_convertible_v<Argument, const void*>) {
      check_outlives_call(argument);
    } else if constexpr (std::is_reference_v<Parameter> && std::is_object_v<Referent> &&
                         !std::is_volatile_v<Argument> && std::is_same_v<Referent, std::remove_cv_t<Argument>>) {
      // An empty object, such as the context or a lambda without captures, is never read.
      if constexpr (requires { requires sizeof(Referent) != 0; }) {
        if constexpr (!std::is_empty_v<Referent>) check_outlives_call(std::addressof(argument));
      }
    }
  }
};

}  // namespace tw::detail

template <class T, class... Parameters>
struct std::coroutine_traits<tw::ProcessOf<T>, Parameters...> {
  using promise_type = tw::detail::Promise<T, Parameters...>;  // NOLINT(readability-identifier-naming)
};
