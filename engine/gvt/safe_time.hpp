// How far bare events may run, from the GVT rounds.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/gvt/round_summary.hpp"

namespace tw::engine {

/// No event that has yet to run is below a round's floor, so if no message between workers has a delay under the
/// window, none that is yet to be sent is below the floor plus the window. Those already sent are in their workers'
/// mailboxes, or not below the round's `least_undelivered`. An event strictly below both meets no straggler.
///
/// Every rank sees the same rounds, so all know the same safe time, and no bare event anywhere is past it. That makes
/// it the key for a pause, which cannot take bare events back: the window is closed there, and the run goes on to it.
class SafeTime {
 public:
  SafeTime() = default;
  /// The window closes by itself at `until`.
  SafeTime(Time window, Time until) : window_(window), end_(until) {}

  /// With each round that is valid.
  void advance(const RoundSummary& all) {
    safe_ = std::max(safe_, std::min(all.floor.time + window_, all.least_undelivered));
  }
  /// Events strictly before this may run bare. So may the event at GVT, until the window `is_over`.
  [[nodiscard]] Time before() const { return std::min(safe_, end_); }

  /// Lets no event run that is past all those which have been allowed so far.
  void close(const Key& gvt) {
    if (!std::exchange(closing_, true)) end_ = std::min(end_, std::max(safe_, std::nextafter(gvt.time, kNever)));
  }
  /// Whether every bare event is below `gvt`, and no other may run.
  [[nodiscard]] bool is_over(const Key& gvt) const { return gvt.time >= end_; }

 private:
  Time window_ = 0;
  Time safe_ = 0;
  Time end_ = kNever;
  bool closing_ = false;
};

}  // namespace tw::engine
