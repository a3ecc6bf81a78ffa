// The memory that one rank holds, against `--memory-limit`.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace tw::engine {

/// Shared by a rank's threads, so charge in large steps. Relaxed throughout: the count guards no other data.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::uint64_t limit_bytes) : limit_(limit_bytes) {}
  ~MemoryBudget() {
    if (unreleased_ != nullptr) *unreleased_ = used_.load(std::memory_order_relaxed);
  }

  /// For tests: where to leave the final balance, which should be 0.
  void audit(std::int64_t& unreleased_bytes) { unreleased_ = &unreleased_bytes; }

  /// Charges nothing and returns false if `bytes` do not fit.
  [[nodiscard]] bool try_charge(std::uint64_t bytes) {
    std::int64_t before = used_.load(std::memory_order_relaxed);
    do {
      if (bytes > limit_ || clamp(before) > limit_ - bytes) return false;
    } while (
        !used_.compare_exchange_weak(before, before + static_cast<std::int64_t>(bytes), std::memory_order_relaxed));
    return true;
  }
  /// For memory that cannot be refused.
  void charge(std::uint64_t bytes) { used_.fetch_add(static_cast<std::int64_t>(bytes), std::memory_order_relaxed); }
  void release(std::uint64_t bytes) { used_.fetch_sub(static_cast<std::int64_t>(bytes), std::memory_order_relaxed); }

  [[nodiscard]] std::uint64_t used() const { return clamp(used_.load(std::memory_order_relaxed)); }
  [[nodiscard]] std::uint64_t limit() const { return limit_; }
  /// The most output that is kept in memory for one call of the model's code, and for one rank's spools.
  [[nodiscard]] std::uint64_t most_output_bytes() const {
    return std::clamp<std::uint64_t>(limit_ / 64, 1 << 20, 64 << 20);
  }

  /// Filling a large block is one call to the C library, which no interrupt can leave. So an event that may be doomed
  /// gets none that is more than twice the size of any that a certain one has had.
  [[nodiscard]] bool admits_block(std::uint64_t bytes, bool certain) {
    std::uint64_t largest = largest_certain_block_.load(std::memory_order_relaxed);
    while (certain && largest < bytes &&
           !largest_certain_block_.compare_exchange_weak(largest, bytes, std::memory_order_relaxed)) {
    }
    return certain || bytes / 2 <= largest;
  }

 private:
  // One thread may release what another has yet to charge.
  static std::uint64_t clamp(std::int64_t bytes) { return bytes < 0 ? 0 : static_cast<std::uint64_t>(bytes); }

  std::uint64_t limit_;
  std::int64_t* unreleased_ = nullptr;
  std::atomic<std::uint64_t> largest_certain_block_{0};
  alignas(64) std::atomic<std::int64_t> used_{0};
};

}  // namespace tw::engine
