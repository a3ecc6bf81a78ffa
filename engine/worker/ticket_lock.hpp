// A lock that is given in the order in which it was asked for.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdint>

#include "nic-offload/relax.hpp"

namespace tw::engine {

/// With a `std::mutex`, a thread that unlocks and at once locks again could keep the others out for ever.
///
/// A waiter spins and then sleeps. `std::atomic::wait` would yield in between, and so give any other busy program a
/// whole time slice at each turn.
class alignas(64) TicketLock {
 public:
  // Sequentially consistent: either `unlock` sees the ticket and wakes its holder, or the holder sees its turn come.
  void lock() {
    const std::uint32_t ticket = next_.fetch_add(1);
    int spins = 0;
    for (std::uint32_t now = 0; (now = serving_.load()) != ticket;) {
      ++spins <= kSpins ? nic::relax() : futex(FUTEX_WAIT_PRIVATE, now);
    }
  }
  void unlock() {
    const std::uint32_t now = serving_.fetch_add(1) + 1;
    if (next_.load() != now) futex(FUTEX_WAKE_PRIVATE, INT_MAX);
  }

 private:
  /// About as long as sleeping and waking would take.
  static constexpr int kSpins = 1000;

  void futex(int operation, std::uint32_t value) { syscall(SYS_futex, &serving_, operation, value, nullptr); }

  std::atomic<std::uint32_t> next_{0};
  std::atomic<std::uint32_t> serving_{0};
};

}  // namespace tw::engine
