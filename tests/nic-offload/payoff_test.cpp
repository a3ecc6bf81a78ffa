// From what length of event each step of preemption is taken.
#include "nic-offload/payoff.hpp"

#include <gtest/gtest.h>

namespace tw::nic {
namespace {

class Worker {
 public:
  explicit Worker(bool adapts = true) : payoff_(adapts) {}

  /// Runs so many hundreds of events, each hundred with these counts. Every rollback is of a doomed event.
  Thresholds run(std::uint64_t rollbacks, std::uint64_t conflicts, int hundreds = 500) {
    for (int i = 0; i < hundreds; ++i) {
      totals_ = {totals_.events + 100, totals_.rollbacks + rollbacks, totals_.conflicts + conflicts,
                 totals_.doomed + rollbacks};
      payoff_.observe(totals_);
    }
    return payoff_.thresholds();
  }

 private:
  Payoff payoff_;
  Payoff::Totals totals_;
};

TEST(Payoff, ShortEventsGetEachStepWhereEveryConflictIsARollback) {
  const Thresholds found = Worker{}.run(19, 20);
  EXPECT_NEAR(found.exchange_ns, 1'500, 10);
  EXPECT_NEAR(found.pass_ns, 5'000, 10);
  EXPECT_NEAR(found.flag_ns, 6'600, 10);
  EXPECT_NEAR(found.doorbell_ns, 70'000, 10);
  EXPECT_NEAR(found.ipi_scale, 0.3, 1e-3);
}

TEST(Payoff, OnlyLongEventsGetThemWhereConflictsComeToNothing) {
  const Thresholds found = Worker{}.run(0, 50);
  EXPECT_EQ(found.exchange_ns, 8'000);
  EXPECT_NEAR(found.pass_ns, 100'000, 10);
  EXPECT_NEAR(found.flag_ns, 312'000, 10);
  EXPECT_NEAR(found.doorbell_ns, 2'030'000, 100);
  EXPECT_NEAR(found.ipi_scale, 10.1, 1e-3);
}

TEST(Payoff, RollbacksOfOtherLpsSpeakForTheExchangeAlone) {
  Payoff payoff{true};
  payoff.observe({.events = 1'000'000, .rollbacks = 190'000, .conflicts = 500'000, .doomed = 0});
  EXPECT_NEAR(payoff.thresholds().exchange_ns, 1'500, 10);
  EXPECT_NEAR(payoff.thresholds().flag_ns, 312'000, 200);
}

TEST(Payoff, RareConflictsAreCheapEnoughToActOn) {
  const Thresholds found = Worker{}.run(0, 1);
  EXPECT_NEAR(found.flag_ns, 18'000, 10);
  EXPECT_NEAR(found.doorbell_ns, 70'000, 10);
}

TEST(Payoff, StartsByPreemptingAndFollowsAChangeEitherWay) {
  Worker worker;
  EXPECT_LT(worker.run(0, 0, 0).flag_ns, 8'000);
  EXPECT_GT(worker.run(0, 50, 20).flag_ns, 50'000);
  worker.run(0, 50);
  EXPECT_LT(worker.run(19, 20, 20).flag_ns, 10'000);
}

TEST(Payoff, ANamedModeIsNeverWithdrawn) {
  const Thresholds found = Worker{false}.run(0, 50);
  EXPECT_EQ(found.flag_ns, 8'000);
  EXPECT_EQ(found.doorbell_ns, 100'000);
  EXPECT_EQ(found.ipi_scale, 1);
}

}  // namespace
}  // namespace tw::nic
