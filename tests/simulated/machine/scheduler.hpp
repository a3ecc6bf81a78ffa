// Virtual threads in one real thread, run in the order of virtual time.
#pragma once

#include <boost/context/fiber.hpp>
#include <cstdint>
#include <deque>
#include <functional>
#include <queue>
#include <string_view>
#include <vector>

#include "tests/simulated/machine/dice.hpp"

namespace tw::simulated {

/// Says why on standard error and ends the process, since threads that were left midway cannot be unwound.
[[noreturn]] void fail_run(std::string_view why);

/// A thread runs, taking no time, until it waits or spends; then the one that is furthest behind goes on. The engine's
/// thread-local variables are exchanged with it, so a thread may be left even inside a handler.
class Scheduler {
 public:
  static constexpr std::int64_t kForever = INT64_MAX;

  struct Thread {
    boost::context::fiber fiber;
    /// When it next runs. Entries of the agenda that say otherwise are out of date.
    std::int64_t due_ns = kForever;
    /// In the order of starting.
    std::size_t number = 0;
    int rank = 0;
    /// The owner's.
    void* data = nullptr;
  };

  /// The run fails once threads have waited or spent `most_turns` times.
  Scheduler(std::uint64_t seed, std::uint64_t most_turns) : dice_(seed, 0), most_turns_(most_turns) {}

  /// Null outside `run`.
  static Scheduler* running();

  Thread& start(std::function<void()> body, int rank);
  /// Until every thread has returned.
  void run();

  [[nodiscard]] std::int64_t now_ns() const { return now_ns_; }
  [[nodiscard]] std::uint64_t turns() const { return turns_; }
  [[nodiscard]] bool is_in_a_thread() const { return current_ != nullptr; }
  [[nodiscard]] Thread& current() const { return *current_; }
  Dice& dice() { return dice_; }

  /// Returns at `deadline_ns`, or sooner if woken.
  void doze_until(std::int64_t deadline_ns);
  void wake(Thread& thread, std::int64_t at_ns);
  void wake(Thread& thread) { wake(thread, now_ns_); }
  void spend(std::int64_t ns);
  /// Whoever makes `ready` true must wake this thread.
  template <class Ready>
  void wait_until(Ready ready) {
    while (!ready()) doze_until(kForever);
  }

 private:
  struct Appointment {
    std::int64_t at_ns;
    std::uint64_t order;
    Thread* thread;

    bool operator<(const Appointment& other) const {
      return at_ns != other.at_ns ? at_ns > other.at_ns : order > other.order;
    }
  };

  Dice dice_;
  std::uint64_t most_turns_;
  std::uint64_t turns_ = 0;
  std::uint64_t appointments_ = 0;
  /// The engine takes a time of 0 for "not yet".
  std::int64_t now_ns_ = 1'000'000'000;
  std::deque<Thread> threads_;
  std::size_t unfinished_ = 0;
  std::priority_queue<Appointment> agenda_;
  Thread* current_ = nullptr;
  boost::context::fiber home_;
};

}  // namespace tw::simulated
