// The weight in the average of events' durations, against the IPI paper's.
#include "engine/worker/duration_average.hpp"

#include <gtest/gtest.h>

#include <tw/random.hpp>

namespace tw::engine {
namespace {

constexpr float kPapersWeight = 0.8F;

/// The mean squared error in predicting exponential lengths of mean 1.
double squared_error(float weight) {
  constexpr int kEvents = 200'000;
  Random random{1, 0, 0};
  float mean = 1;
  double sum = 0;
  for (int event = 0; event < kEvents; ++event) {
    const auto length = static_cast<float>(random.exponential(1));
    sum += (length - mean) * (length - mean);
    mean = blend_duration(mean, length, weight);
  }
  return sum / kEvents;
}

/// How many events pass before the average is within a tenth of a length that has doubled.
int events_to_follow(float weight) {
  int events = 0;
  for (float mean = blend_duration(0, 1, weight); mean < 1.8F; ++events) mean = blend_duration(mean, 2, weight);
  return events;
}

// In theory the error is 2 / (2 - weight) times the variance of the lengths.
TEST(DurationAverage, PredictsScatteredLengthsBetterThanThePapersWeight) {
  EXPECT_NEAR(squared_error(kNewSampleWeight), 1.11, 0.03);
  EXPECT_NEAR(squared_error(kPapersWeight), 1.67, 0.04);
}

TEST(DurationAverage, FollowsAChangeWithinEightEvents) { EXPECT_EQ(events_to_follow(kNewSampleWeight), 8); }

}  // namespace
}  // namespace tw::engine
