#include "engine/host/migration_daemon.hpp"

#include <pthread.h>

#include <csignal>
#include <utility>

namespace tw::engine {

MigrationDaemon::MigrationDaemon(int threads, double period_seconds) : period_(period_seconds), requests_(threads) {
  for (std::size_t share = 0; share < requests_.size(); ++share) {
    threads_.emplace_back([this, share](const std::stop_token& stop) { serve(stop, share); });
  }
}

void MigrationDaemon::post(std::uint32_t group, MovablePages& pages) {
  const std::lock_guard lock{mutex_};
  requests_[group % requests_.size()].push_back(&pages);
}

void MigrationDaemon::serve(const std::stop_token& stop, std::size_t share) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  pthread_setname_np(pthread_self(), "tw-pagemigd");
  while (!stop.stop_requested()) {
    std::unique_lock lock{mutex_};
    stopped_.wait_for(lock, stop, period_, [] { return false; });
    const std::vector<MovablePages*> batch = std::exchange(requests_[share], {});
    lock.unlock();
    for (MovablePages* pages : batch) {
      if (stop.stop_requested()) return;
      // Relaxed: a statistic.
      pages_moved_.fetch_add(pages->move_to_target(), std::memory_order_relaxed);
    }
  }
}

}  // namespace tw::engine
