// Whether a worker wants extra ticks.
#pragma once

#include <algorithm>
#include <cstdint>

namespace tw::nic {

/// Input: for sampled events, their length and their number of calls to the engine.
/// Output: the tick period, or 0 for no ticks.
/// Law: equation 2 of the time-sharing paper. Ticks run while T / period >= 1 + alpha, where T, the time between two
/// calls to the engine, is the mean length over the mean number of calls (at least 1). Sample n has the weight 1 / n in
/// the means, but never less than kLeastWeight.
class TickPolicy {
 public:
  /// A period of 0 never ticks.
  TickPolicy(std::int64_t period_ns, double alpha) : period_ns_(period_ns), alpha_(alpha) {}

  void sample(std::int64_t event_ns, std::uint32_t mode_switches) {
    weight_ = std::max(kLeastWeight, weight_ / (1 + weight_));
    mean_event_ns_ += weight_ * (static_cast<double>(event_ns) - mean_event_ns_);
    mean_switches_ += weight_ * (mode_switches - mean_switches_);
  }

  [[nodiscard]] double mean_calls() const { return mean_switches_; }
  /// The period to tick at, or 0.
  [[nodiscard]] std::int64_t wanted_period_ns() const {
    const double between_calls_ns = mean_event_ns_ / std::max(1.0, mean_switches_);
    return between_calls_ns >= (1 + alpha_) * static_cast<double>(period_ns_) ? period_ns_ : 0;
  }

 private:
  /// The means move slowly, since turning ticks on or off is a system call.
  static constexpr double kLeastWeight = 1.0 / 64;
  /// So large that the first sample gets the weight 1.
  static constexpr double kWeightBeforeSamples = 1e9;

  std::int64_t period_ns_;
  double alpha_;
  double weight_ = kWeightBeforeSamples;
  double mean_event_ns_ = 0;
  double mean_switches_ = 0;
};

}  // namespace tw::nic
