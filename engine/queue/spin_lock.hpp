#pragma once

#include <atomic>
#include <thread>

#include "nic-offload/relax.hpp"

namespace tw::engine {

/// For sections of a few instructions. A waiter soon yields, since the holder may have lost its core.
class SpinLock {
 public:
  void lock() {
    // Acquire and release order the section; the waiting loads order nothing.
    while (held_.exchange(true, std::memory_order_acquire)) {
      for (int spins = 0; held_.load(std::memory_order_relaxed); ++spins) {
        if (spins < 100) {
          nic::relax();
        } else {
          std::this_thread::yield();
        }
      }
    }
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

}  // namespace tw::engine
