// One thread's small charges to the memory budget.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/host/memory_budget.hpp"

namespace tw::engine {

class MailPools;
class PayloadPool;

/// Updates the shared budget in steps, so that a charge is an addition. What one account charged, another may
/// release.
class Account {
 public:
  /// `payloads` is that thread's pool, if it has one, and `mail` its pools on other NUMA nodes.
  explicit Account(MemoryBudget& budget, PayloadPool* payloads = nullptr, MailPools* mail = nullptr)
      : budget_(budget), payloads_(payloads), mail_(mail) {}
  Account(const Account&) = delete;
  Account& operator=(const Account&) = delete;
  ~Account() { flush(); }

  void charge(std::size_t bytes) {
    if ((unflushed_ += static_cast<std::int64_t>(bytes)) > kStepBytes) flush();
  }
  void release(std::size_t bytes) {
    if ((unflushed_ -= static_cast<std::int64_t>(bytes)) < -kStepBytes) flush();
  }
  void flush() {
    if (unflushed_ > 0) budget_.charge(static_cast<std::uint64_t>(unflushed_));
    if (unflushed_ < 0) budget_.release(static_cast<std::uint64_t>(-unflushed_));
    unflushed_ = 0;
  }
  [[nodiscard]] bool has_room_for(std::size_t bytes) const {
    return bytes <= budget_.limit() && budget_.used() <= budget_.limit() - bytes;
  }
  [[nodiscard]] MemoryBudget& budget() const { return budget_; }
  [[nodiscard]] PayloadPool* payloads() const { return payloads_; }
  [[nodiscard]] MailPools* mail() const { return mail_; }

 private:
  static constexpr std::int64_t kStepBytes = std::int64_t{64} << 10;

  MemoryBudget& budget_;
  PayloadPool* payloads_;
  MailPools* mail_;
  std::int64_t unflushed_ = 0;
};

}  // namespace tw::engine
