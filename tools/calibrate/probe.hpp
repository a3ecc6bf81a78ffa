// Measures an interrupter on the calling thread.
#pragma once

#include <cstdint>
#include <vector>

#include "preempt/interrupter.hpp"

namespace tw::calibrate {

struct TickCost {
  std::int64_t period_ns;
  /// The extra time that a loop takes, as a fraction of its time without ticks.
  double overhead;
};

struct Latency {
  double median_ns;
  double p99_ns;
};

/// Each overhead is the median of `rounds` comparisons, of about 20 ms each.
std::vector<TickCost> measure_ticks(preempt::Line& line, const std::vector<std::int64_t>& periods_ns, int rounds);

/// From another thread's call of `interrupt` until a loop has been parked.
Latency measure_latency(preempt::Line& line, int samples);

}  // namespace tw::calibrate
