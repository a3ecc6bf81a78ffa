// Moves a group's pages after the group has changed worker, off the workers' path.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

namespace tw::engine {

class MovablePages {
 public:
  virtual ~MovablePages() = default;
  /// Moves every page to where it now belongs, while the owner goes on using them. Returns how many changed node.
  virtual std::uint64_t move_to_target() = 0;
};

/// Each thread wakes once a period and serves its share of the groups. So a group that changes worker several times
/// in a period is moved once.
class MigrationDaemon {
 public:
  MigrationDaemon(int threads, double period_seconds);

  /// From any thread. `pages` must outlive the daemon.
  void post(std::uint32_t group, MovablePages& pages);
  // Relaxed: a statistic.
  [[nodiscard]] std::uint64_t pages_moved() const { return pages_moved_.load(std::memory_order_relaxed); }

 private:
  void serve(const std::stop_token& stop, std::size_t share);

  std::chrono::duration<double> period_;
  std::mutex mutex_;
  std::condition_variable_any stopped_;
  std::vector<std::vector<MovablePages*>> requests_;
  std::atomic<std::uint64_t> pages_moved_{0};
  /// Declared last, so that they are joined first.
  std::vector<std::jthread> threads_;
};

}  // namespace tw::engine
