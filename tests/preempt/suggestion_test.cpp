// What tw-calibrate makes of its measurements.
#include "tools/calibrate/suggestion.hpp"

#include <gtest/gtest.h>

#include <array>

namespace tw::calibrate {
namespace {

constexpr std::array kFastHost{TickCost{100'000, 0.03}, TickCost{200'000, 0.015}, TickCost{500'000, 0.006}};
constexpr std::array kSlowHost{TickCost{200'000, 0.06}, TickCost{500'000, 0.025}, TickCost{1'000'000, 0.012}};
const Suggestion kDefaults{500'000, 6'000};

TEST(Suggestion, AFastHostPreemptsMoreThanTheDefaults) {
  const Suggestion chosen = suggest(kFastHost, 2'000, 0.02, false, kDefaults);
  EXPECT_EQ(chosen.tick_period_ns, 200'000);
  EXPECT_EQ(chosen.latency_ns, 2'000);
  EXPECT_TRUE(chosen.notes.empty());
}

TEST(Suggestion, ASlowOrBusyHostKeepsTheDefaultsAndSaysSo) {
  const Suggestion chosen = suggest(kSlowHost, 900'000, 0.02, false, kDefaults);
  EXPECT_EQ(chosen.tick_period_ns, 500'000);
  EXPECT_EQ(chosen.latency_ns, 6'000);
  EXPECT_EQ(chosen.notes.size(), 2U);
}

TEST(Suggestion, TheUsersLimitOnOverheadIsObeyed) {
  EXPECT_EQ(suggest(kSlowHost, 2'000, 0.02, true, kDefaults).tick_period_ns, 1'000'000);
  const Suggestion none_fits = suggest(kSlowHost, 2'000, 0.001, true, kDefaults);
  EXPECT_EQ(none_fits.tick_period_ns, 1'000'000);
  EXPECT_EQ(none_fits.notes.size(), 1U);
}

}  // namespace
}  // namespace tw::calibrate
