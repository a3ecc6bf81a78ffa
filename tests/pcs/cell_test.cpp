// The power control of tw-pcs.
#include "models/pcs/cell.hpp"

#include <gtest/gtest.h>

namespace pcs {
namespace {

TEST(JointPower, MeetsEveryCallsTargetWhereSettingUpInTurnDoesNot) {
  constexpr Channel kBusy = 60;
  tw::Random random{1, 0, 0};
  Cell cell{100};
  std::vector<const Call*> calls;
  for (Channel channel = 0; channel < kBusy; ++channel) {
    Call& call = cell.connect(channel, random);
    call.aim_at(cell.required_mw(channel));
    calls.push_back(&call);
  }
  const auto worst_error = [&] {
    double worst = 0;
    for (Channel channel = 0; channel < kBusy; ++channel)
      worst = std::max(worst, std::abs(calls[channel]->wanted_mw / cell.required_mw(channel) - 1));
    return worst;
  };
  EXPECT_GT(worst_error(), 0.05) << "each later call has disturbed the earlier ones";

  Channel polls = 0;
  cell.balance_powers([&] { ++polls; });
  EXPECT_LT(worst_error(), 1e-3);
  EXPECT_GE(polls, 2 * kBusy);
}

}  // namespace
}  // namespace pcs
