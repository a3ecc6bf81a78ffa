// Where workers leave committed text for the control program.
#pragma once

#include <atomic>
#include <mutex>
#include <utility>

#include "engine/output/output_records.hpp"

namespace tw::engine {

class alignas(64) OutputQueue {
 public:
  /// Empties `batch`.
  void push(OutputBatch& batch) {
    const std::scoped_lock held{mutex_};
    waiting_.append(batch.records, std::exchange(batch.least, kLastKey));
    batch.records.clear();
    bytes_.store(waiting_.records.size(), std::memory_order_relaxed);
  }
  OutputBatch take() {
    const std::scoped_lock held{mutex_};
    bytes_.store(0, std::memory_order_relaxed);
    return std::exchange(waiting_, {});
  }
  Key least() {
    const std::scoped_lock held{mutex_};
    return waiting_.least;
  }

  // Relaxed: a worker leaves its text before it publishes in its mailbox, which orders the two.
  [[nodiscard]] bool empty() const { return bytes_.load(std::memory_order_relaxed) == 0; }
  /// Whether the control program is not keeping up.
  [[nodiscard]] bool full() const { return bytes_.load(std::memory_order_relaxed) > kFullBytes; }

 private:
  static constexpr std::size_t kFullBytes = std::size_t{2} << 20;

  std::mutex mutex_;
  OutputBatch waiting_;
  std::atomic<std::size_t> bytes_{0};
};

}  // namespace tw::engine
