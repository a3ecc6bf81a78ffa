// One thread's small charges to the memory budget.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/state/memory_budget.hpp"

namespace tw::engine {

/// Settles with the shared budget in steps, so that a charge is an addition. What one account charged, another may
/// release.
class Account {
 public:
  explicit Account(MemoryBudget& budget) : budget_(budget) {}
  Account(const Account&) = delete;
  Account& operator=(const Account&) = delete;
  ~Account() { settle(); }

  void charge(std::size_t bytes) {
    if ((unsettled_ += static_cast<std::int64_t>(bytes)) > kStepBytes) settle();
  }
  void release(std::size_t bytes) {
    if ((unsettled_ -= static_cast<std::int64_t>(bytes)) < -kStepBytes) settle();
  }
  void settle() {
    if (unsettled_ > 0) budget_.charge(static_cast<std::uint64_t>(unsettled_));
    if (unsettled_ < 0) budget_.release(static_cast<std::uint64_t>(-unsettled_));
    unsettled_ = 0;
  }
  [[nodiscard]] bool has_room_for(std::size_t bytes) const {
    return bytes <= budget_.limit() && budget_.used() <= budget_.limit() - bytes;
  }

 private:
  static constexpr std::int64_t kStepBytes = std::int64_t{64} << 10;

  MemoryBudget& budget_;
  std::int64_t unsettled_ = 0;
};

}  // namespace tw::engine
