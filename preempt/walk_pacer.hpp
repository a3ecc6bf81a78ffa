// Keeps stack walks that come to nothing to a small share of a handler's time.
#pragma once

#include <chrono>
#include <cstddef>

namespace tw::preempt {

/// A walk is cut short at a limit that grows each time it is hit, so a stack of any depth is walked to its end in
/// time, but only by an event that has run for about as long as that takes.
class WalkPacer {
 public:
  [[nodiscard]] bool may_walk() const { return not_before_ == Clock::time_point{} || Clock::now() >= not_before_; }
  [[nodiscard]] std::size_t frame_limit() const { return frame_limit_; }

  void found_unsafe(std::size_t frames) { pause(frames, kPausePerUnsafeFrame); }
  void hit_limit() {
    pause(frame_limit_, kPausePerDeepFrame);
    frame_limit_ *= 4;
  }
  void end_pause() { not_before_ = {}; }

 private:
  using Clock = std::chrono::steady_clock;

  // A frame takes about 0.15 microseconds to walk. Pauses count frames rather than the time taken, which would
  // include any time that the thread spent off its core.
  static constexpr std::chrono::nanoseconds kPausePerUnsafeFrame{4000};
  static constexpr std::chrono::nanoseconds kPausePerDeepFrame{600};

  void pause(std::size_t frames, std::chrono::nanoseconds each) {
    not_before_ = Clock::now() + each * static_cast<Clock::rep>(frames);
  }

  Clock::time_point not_before_{};
  std::size_t frame_limit_ = 256;
};

}  // namespace tw::preempt
