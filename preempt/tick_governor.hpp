// Notices when ticks leave a thread no time for anything else.
#pragma once

#include <cstdint>

namespace tw::preempt {

/// A tick can cost more than its period, as under an emulator, a tracer or nested virtualisation.
///
/// Input: at each tick, the period and the number of periods that were missed before it.
/// Output: whether to double the period.
/// Law: a late tick adds kLateTickWeight to a score, unless its gap exceeds kLongestTickNs, and a punctual one takes 1
/// off, down to 0. At kLatenessBeforeSlowing the period doubles and the score starts again.
class TickGovernor {
 public:
  /// `missed` periods went by before this tick was taken. Inlined, to stay out of ThreadSanitizer's sight.
  [[gnu::always_inline]] bool should_slow(std::int64_t period_ns, int missed) {
    if (missed == 0) {
      if (lateness_ > 0) --lateness_;
    } else if (period_ns <= kLongestTickNs / (std::int64_t{missed} + 1)) {
      lateness_ += kLateTickWeight;
    }
    if (lateness_ < kLatenessBeforeSlowing) return false;
    lateness_ = 0;
    return true;
  }

 private:
  /// A longer gap means that the thread was off its core, which slower ticks would not cure.
  static constexpr std::int64_t kLongestTickNs = 1'000'000;
  /// Lateness builds up while more than one tick in eight is late.
  static constexpr int kLateTickWeight = 7;
  static constexpr int kLatenessBeforeSlowing = 256;

  int lateness_ = 0;
};

}  // namespace tw::preempt
