// Wall time, behind an interface so that a test can supply its own.
#pragma once

#include <chrono>
#include <cstdint>

namespace tw::nic {

class Clock {
 public:
  virtual ~Clock() = default;
  [[nodiscard]] virtual std::int64_t now_ns() = 0;
};

class SteadyClock final : public Clock {
 public:
  std::int64_t now_ns() override {
    return std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count();
  }
};

}  // namespace tw::nic
