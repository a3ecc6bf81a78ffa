// Whether a worker wants extra ticks.
#pragma once

#include <algorithm>
#include <cstdint>

namespace tw::nic {

/// Equation 2 of the time-sharing design: ticks run while T / period >= 1 + alpha, where T is the mean time that
/// an event runs between two calls to the engine.
class TickPolicy {
 public:
  /// A period of 0 never ticks.
  TickPolicy(std::int64_t period_ns, double alpha) : period_ns_(period_ns), alpha_(alpha) {}

  void sample(std::int64_t event_ns, std::uint32_t mode_switches) {
    weight_ = std::max(kLeastWeight, weight_ / (1 + weight_));
    mean_event_ns_ += weight_ * (static_cast<double>(event_ns) - mean_event_ns_);
    mean_switches_ += weight_ * (mode_switches - mean_switches_);
  }

  /// The period to tick at, or 0.
  [[nodiscard]] std::int64_t wanted_period_ns() const {
    const double between_calls_ns = mean_event_ns_ / std::max(1.0, mean_switches_);
    return between_calls_ns >= (1 + alpha_) * static_cast<double>(period_ns_) ? period_ns_ : 0;
  }

 private:
  /// Slow, since turning ticks on or off is a system call.
  static constexpr double kLeastWeight = 1.0 / 64;

  std::int64_t period_ns_;
  double alpha_;
  /// 1, 1/2, 1/3 and so on at first, which makes the means plain averages.
  double weight_ = 1e9;
  double mean_event_ns_ = 0;
  double mean_switches_ = 0;
};

}  // namespace tw::nic
