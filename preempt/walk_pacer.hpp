// Keeps stack walks that come to nothing to a small share of a handler's time.
#pragma once

#include <chrono>
#include <cstddef>

namespace tw::preempt {

/// Input: the outcome of each walk that found no safe point, and the clock.
/// Output: whether a walk may start now, and how many frames it may visit.
/// Law: a walk that found unsafe code pauses walks for kPausePerUnsafeFrame for each frame that it visited. One that
/// reached the limit pauses them for kPausePerDeepFrame for each, and multiplies the limit, at first kFirstFrameLimit,
/// by kLimitGrowth. So a stack of any depth is walked to its end in time, but only by an event that has run for about
/// as long as that takes. The return of a hooked library call ends a pause.
template <class Clock>
class BasicWalkPacer {
 public:
  [[nodiscard]] bool may_walk() const { return not_before_ == TimePoint{} || Clock::now() >= not_before_; }
  [[nodiscard]] std::size_t frame_limit() const { return frame_limit_; }

  void found_unsafe(std::size_t frames) { pause(frames, kPausePerUnsafeFrame); }
  void hit_limit() {
    pause(frame_limit_, kPausePerDeepFrame);
    frame_limit_ *= kLimitGrowth;
  }
  void end_pause() { not_before_ = {}; }

 private:
  using TimePoint = typename Clock::time_point;

  static constexpr std::size_t kFirstFrameLimit = 256;
  static constexpr std::size_t kLimitGrowth = 4;
  // A frame takes about 0.15 microseconds to walk. Pauses count frames rather than the time taken, which would
  // include any time that the thread spent off its core.
  static constexpr std::chrono::nanoseconds kPausePerUnsafeFrame{4000};
  static constexpr std::chrono::nanoseconds kPausePerDeepFrame{600};

  void pause(std::size_t frames, std::chrono::nanoseconds each) {
    not_before_ = Clock::now() + each * static_cast<std::chrono::nanoseconds::rep>(frames);
  }

  TimePoint not_before_{};
  std::size_t frame_limit_ = kFirstFrameLimit;
};

using WalkPacer = BasicWalkPacer<std::chrono::steady_clock>;

}  // namespace tw::preempt
