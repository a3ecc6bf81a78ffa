// How long a rank takes to learn that an event is certain.
#pragma once

#include <algorithm>
#include <cstdint>
#include <tw/types.hpp>
#include <vector>

namespace tw::projection {

/// An event is certain once it and all events before it have run for the last time. Its latency is the time from
/// then until the rank that is watched has a GVT above it.
class GvtMeter {
 public:
  void event_ran(Time time, std::int64_t now_ns) { events_.push_back({time, now_ns}); }
  void round_ended(Time gvt, std::int64_t now_ns) { rounds_.push_back({gvt, now_ns}); }

  /// After the run.
  double mean_latency_ns() {
    std::ranges::sort(events_, {}, &Moment::time);
    std::int64_t certain_ns = 0;
    double total_ns = 0;
    for (const Moment& event : events_) {
      certain_ns = std::max(certain_ns, event.at_ns);
      const auto round = std::ranges::upper_bound(rounds_, event.time, {}, &Moment::time);
      if (round != rounds_.end()) total_ns += static_cast<double>(round->at_ns - certain_ns);
    }
    return events_.empty() ? 0 : total_ns / static_cast<double>(events_.size());
  }

 private:
  struct Moment {
    Time time;
    std::int64_t at_ns;
  };

  std::vector<Moment> events_;
  std::vector<Moment> rounds_;
};

}  // namespace tw::projection
