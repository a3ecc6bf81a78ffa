// What a thread does while it has nothing to do.
#pragma once

#include <chrono>
#include <cstdint>
#include <thread>

#include "nic-offload/relax.hpp"

namespace tw::engine {

/// Spins at first, since mail or GVT usually comes within microseconds; then gives way; then naps.
class Idler {
 public:
  explicit Idler(bool may_spin) : spins_(may_spin ? 256 : 0) {}

  void reset() { idle_steps_ = 0; }

  /// Returns false if it is time to nap.
  bool wait() {
    if (++idle_steps_ <= spins_) {
      for (int i = 0; i < 4; ++i) nic::relax();
      return true;
    }
    const Clock::time_point now = Clock::now();
    if (idle_steps_ == spins_ + 1) since_ = now;
    if (now - since_ > kPatience) return false;
    give_way(now);
    return true;
  }
  static void nap() { std::this_thread::sleep_for(kNap); }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kPatience{5};
  static constexpr std::chrono::microseconds kNap{200};
  static constexpr std::chrono::microseconds kWink{10};
  /// The run's own threads give the core back sooner, unless their events are so long that it does not matter.
  static constexpr std::chrono::microseconds kSlowYield{1500};
  static constexpr int kSlowYieldsInACrowd = 3;
  static constexpr std::chrono::milliseconds kCrowdMemory{30};
  static constexpr std::chrono::milliseconds kCrowdedFor{500};

  /// Yielding is quickest among the run's own threads. But a busy program that gets the core keeps it for a whole
  /// time slice, while a thread that sleeps takes it back on waking.
  void give_way(Clock::time_point now) {
    if (now < crowded_until_) return std::this_thread::sleep_for(kWink);
    std::this_thread::yield();
    const Clock::time_point back = Clock::now();
    if (back - now < kSlowYield) return;
    slow_yields_ = now - last_slow_yield_ < kCrowdMemory ? slow_yields_ + 1 : 1;
    last_slow_yield_ = back;
    if (slow_yields_ >= kSlowYieldsInACrowd) crowded_until_ = back + kCrowdedFor;
  }

  std::uint64_t spins_;
  std::uint64_t idle_steps_ = 0;
  Clock::time_point since_;
  int slow_yields_ = 0;
  Clock::time_point last_slow_yield_;
  Clock::time_point crowded_until_;
};

}  // namespace tw::engine
