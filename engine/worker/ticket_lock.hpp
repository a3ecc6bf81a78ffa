// A lock that is given in the order in which it was asked for.
#pragma once

#include <atomic>
#include <cstdint>

namespace tw::engine {

/// With a `std::mutex`, a thread that unlocks and at once locks again could keep the others out for ever.
class alignas(64) TicketLock {
 public:
  void lock() {
    // Relaxed: a ticket only has to be unique. Acquire: pairs with the last holder's `unlock`.
    const std::uint32_t ticket = next_.fetch_add(1, std::memory_order_relaxed);
    for (std::uint32_t now = 0; (now = serving_.load(std::memory_order_acquire)) != ticket;) serving_.wait(now);
  }
  void unlock() {
    // Sequentially consistent, so that `notify_all` cannot look for waiters before the store shows.
    serving_.fetch_add(1);
    serving_.notify_all();
  }

 private:
  std::atomic<std::uint32_t> next_{0};
  std::atomic<std::uint32_t> serving_{0};
};

}  // namespace tw::engine
