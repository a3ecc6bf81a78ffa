// The chances that a car meets on a segment, under either dynamics.
#pragma once

#include <algorithm>
#include <tw/tw.hpp>

#include "setup.hpp"

namespace traffic {

/// Speeds stay within this share of the link's, on either side.
inline constexpr double kWidestSpeedSwing = 0.75;
/// A full segment holds this many times the cars that it does when it flows freely at its capacity.
inline constexpr double kJamLoad = 4;
/// The standard deviation of the bell curve of risk, as a share of a full segment.
inline constexpr double kRiskWidth = 0.2;

/// Gaussian, with half the mean for a standard deviation, and cut off evenly so that the mean holds.
inline double draw_duration_s(tw::Random& random, double mean_s) {
  return std::clamp(random.normal(mean_s, mean_s / 2), 0.0, 2 * mean_s);
}

/// The time that a car would drive if it were alone on the segment.
inline double draw_driving_time_s(tw::Random& random, const Driving& driving, const Segment& segment) {
  const double swing = random.normal(0, driving.speed_spread);
  return segment.free_time_s / (1 + std::clamp(swing, -kWidestSpeedSwing, kWidestSpeedSwing));
}

/// Zero if the car makes no stop on the segment.
inline double draw_stop_s(tw::Context& ctx, const Setup& setup, const Segment& segment) {
  if (ctx.random().uniform() * kHourS >= setup.driving.stop_rate * segment.free_time_s) return 0;
  ctx.count(setup.stops);
  return draw_duration_s(ctx.random(), setup.driving.stop_time);
}

/// The chance that a car has an accident on the segment, if that is half full.
inline double peak_accident_chance(const Driving& driving, const Segment& segment) {
  return driving.accident_rate * segment.free_time_s * (1 / (1000 * kHourS));
}

/// Among `cars`, the chance of an accident is the peak's times e to the minus this. The risk peaks when the segment is
/// half full: below that there are few cars to hit, and above it they are slow.
inline double risk_exponent(const Segment& segment, double cars) {
  const double fullness = cars * segment.headway_s / (kJamLoad * segment.free_time_s);
  const double distance = (fullness - 0.5) / kRiskWidth;
  return distance * distance / 2;
}

}  // namespace traffic
