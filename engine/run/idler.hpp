// What a thread does while it has nothing to do.
#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>
#include <thread>

#include "nic-offload/relax.hpp"

namespace tw::engine {

/// Input: how long the thread has been idle, and how long its recent yields took.
/// Output: one short wait at each call, or the advice to nap.
/// Law: the first kSpinSteps calls spin, since mail or GVT usually comes within microseconds. Calls in the next
/// kYieldPeriod yield, and later ones advise a nap. Yielding is quickest among the run's own threads, but another busy
/// program that gets the core keeps it for a whole time slice, while a thread that sleeps takes it back on waking. So
/// after kSlowYieldsBeforeSleeping yields that each took kSlowYield or more, and came less than kSlowYieldGap apart, a
/// sleep of kShortSleep replaces each yield for kSleepingPeriod.
///
/// `System` supplies the clock and the ways of waiting, so that a test can replace them.
template <class System>
class BasicIdler {
 public:
  explicit BasicIdler(bool may_spin) : spin_steps_(may_spin ? kSpinSteps : 0) {}

  /// Call it when the thread has found work.
  void reset() { idle_steps_ = 0; }

  /// Returns false, without waiting, if it is time to nap.
  bool wait() {
    if (++idle_steps_ <= spin_steps_) {
      for (int i = 0; i < kPausesPerSpin; ++i) System::pause();
      return true;
    }
    const TimePoint now = System::now();
    if (idle_steps_ == spin_steps_ + 1) yielding_since_ = now;
    if (now - yielding_since_ > kYieldPeriod) return false;
    yield_or_sleep(now);
    return true;
  }
  static void nap() { System::sleep(kNap); }

 private:
  using TimePoint = std::chrono::steady_clock::time_point;
  static constexpr std::uint64_t kSpinSteps = 256;
  static constexpr int kPausesPerSpin = 4;
  static constexpr std::chrono::milliseconds kYieldPeriod{5};
  static constexpr std::chrono::microseconds kNap{200};
  static constexpr std::chrono::microseconds kShortSleep{10};
  /// The run's own threads give the core back sooner, unless their events are so long that it does not matter.
  static constexpr std::chrono::microseconds kSlowYield{1500};
  static constexpr int kSlowYieldsBeforeSleeping = 3;
  static constexpr std::chrono::milliseconds kSlowYieldGap{30};
  static constexpr std::chrono::milliseconds kSleepingPeriod{500};

  void yield_or_sleep(TimePoint now) {
    if (now < sleeping_until_) return System::sleep(kShortSleep);
    System::yield();
    const TimePoint back = System::now();
    if (back - now < kSlowYield) return;
    slow_yields_ = now - last_slow_yield_ < kSlowYieldGap ? slow_yields_ + 1 : 1;
    last_slow_yield_ = back;
    if (slow_yields_ >= kSlowYieldsBeforeSleeping) sleeping_until_ = back + kSleepingPeriod;
  }

  std::uint64_t spin_steps_;
  std::uint64_t idle_steps_ = 0;
  TimePoint yielding_since_;
  int slow_yields_ = 0;
  TimePoint last_slow_yield_;
  TimePoint sleeping_until_;
};

struct ThreadWaits {
  static std::chrono::steady_clock::time_point now() { return std::chrono::steady_clock::now(); }
  static void pause() { nic::relax(); }
  static void yield() { std::this_thread::yield(); }
  /// `length` is under a second, and a tick ends the sleep early. `sleep_for` would go on with the time that is left,
  /// to which Linux adds the timer's slack each time; under ticks that are shorter than the slack, it would never
  /// return.
  static void sleep(std::chrono::microseconds length) {
    const timespec most{0, std::chrono::nanoseconds{length}.count()};
    nanosleep(&most, nullptr);
  }
};

using Idler = BasicIdler<ThreadWaits>;

}  // namespace tw::engine
