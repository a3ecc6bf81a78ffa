// What the context gives a process to await.
#pragma once

#include <optional>
#include <tw/detail/lp_type.hpp>
#include <tw/detail/scheduler.hpp>
#include <type_traits>
#include <utility>

namespace tw::detail {

/// The base of all that a process may await. `co_await` calls its `bind(frame)`, then `must_wait()`, and, once any wait
/// is over, `outcome()`.
struct Awaitable {};

/// GCC before 13 destroys the members of an aggregate or a lambda twice if it is made within a `co_await`.
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
template <class T>
inline constexpr bool kMayBeDestroyedTwice = !std::is_trivially_destructible_v<T>;
#else
template <class T>
inline constexpr bool kMayBeDestroyedTwice = false;
#endif

/// A wait is moved only before it is awaited, and is awaited exactly once.
class Wait : public Awaitable {
 public:
  Wait(Wait&& other) noexcept : frame_(std::exchange(other.frame_, &moved_from)) {}
  Wait& operator=(Wait&&) = delete;

  void bind(Frame& frame) {
    if (std::exchange(frame_, &frame) != nullptr) [[unlikely]] {
      Scheduler::Support::fail("awaited one wait twice");
    }
  }

 protected:
  Wait() = default;
  ~Wait() {
    if (frame_ == nullptr) [[unlikely]] {
      Scheduler::note_never_awaited("made a wait and did not co_await it");
    }
  }

  [[nodiscard]] Frame& frame() const { return *frame_; }
  void throw_if_interrupted() const {
    if (frame_->throwing) [[unlikely]] {
      Scheduler::running().throw_kept(*frame_);
    }
  }
  /// Fails the event unless `time` is 0 or more.
  static void check_duration(Time time, const char* name) {
    if (!(time >= 0)) [[unlikely]] {
      refuse_duration(time, name);
    }
  }

 private:
  [[noreturn]] static void refuse_duration(Time time, const char* name);

  /// Only its address is used.
  static inline constinit Frame moved_from;

  Frame* frame_ = nullptr;
};

class [[nodiscard]] Sleep : public Wait {
 public:
  explicit Sleep(Time delay) : delay_(delay) {}

  bool must_wait() {
    check_duration(delay_, "delay");
    Scheduler::existing().suspend(frame(), delay_);
    return true;
  }
  void outcome() const { throw_if_interrupted(); }

 private:
  Time delay_;
};

/// A wait in one of the scheduler's lists. Running it ends the wait with success.
class Listener : public Task, public Wait {
 public:
  /// Whether what it waits for has come about. `event` is null except for a `Receive`.
  virtual bool attempt(const Event* event) = 0;
  void run(Scheduler& scheduler) final;

  bool must_wait();

 protected:
  explicit Listener(Time patience) : patience_(patience) {}
  Listener(Listener&&) = default;

  virtual void enlist(Scheduler& scheduler) = 0;
  bool succeeded() {
    unlink();
    throw_if_interrupted();
    return succeeded_;
  }

 private:
  bool succeeded_ = false;
  Time patience_;
};

template <class E>
class [[nodiscard]] Receive final : public Listener {
 public:
  explicit Receive(Time patience) : Listener(patience) {}
  std::optional<E> outcome() { return succeeded() ? std::move(event_) : std::nullopt; }

 private:
  bool attempt(const Event* event) override {
    if (event == nullptr) return false;
    if constexpr (PlainEvent<E>) {
      with_payload<E>(*event, [&](const E& value) { event_.emplace(value); });
    } else {
      Reader{payload_of(*event)}(event_.emplace());
    }
    return true;
  }
  void enlist(Scheduler& scheduler) override { scheduler.await_event(*this, event_type<E>); }

  std::optional<E> event_;
};

template <class Condition>
class [[nodiscard]] Until final : public Listener {
 public:
  Until(Condition condition, Time patience) : Listener(patience), condition_(std::move(condition)) {}
  bool outcome() { return succeeded(); }

 private:
  bool attempt(const Event* /*event*/) override {
    if constexpr (requires { static_cast<bool>(condition_()); }) return static_cast<bool>(condition_());
    return false;
  }
  void enlist(Scheduler& scheduler) override { scheduler.await_condition(*this); }

  Condition condition_;
};

class [[nodiscard]] Join final : public Listener {
 public:
  Join(ProcessId process, Time patience) : Listener(patience), process_(process) {}
  bool outcome() { return succeeded(); }

 private:
  bool attempt(const Event* event) override;
  void enlist(Scheduler& scheduler) override;

  ProcessId process_;
};

}  // namespace tw::detail
