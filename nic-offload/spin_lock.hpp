#pragma once

#include <atomic>
#include <thread>

#include "nic-offload/relax.hpp"

namespace tw::nic {

/// For a wait of a few instructions. It soon yields, since the thread that it waits for may have lost its core.
template <class Done>
void spin_until(Done done) {
  constexpr int kSpinsBeforeYielding = 100;
  for (int spins = 0; !done(); ++spins) spins < kSpinsBeforeYielding ? relax() : std::this_thread::yield();
}

class SpinLock {
 public:
  void lock() {
    // Acquire and release order the section; the waiting loads order nothing.
    while (held_.exchange(true, std::memory_order_acquire))
      spin_until([&] { return !held_.load(std::memory_order_relaxed); });
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

}  // namespace tw::nic
