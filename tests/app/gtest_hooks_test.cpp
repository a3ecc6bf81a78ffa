// GoogleTest's assertions in a handler are ordinary ones, and speculation is invisible to them.
#include <gtest/gtest-spi.h>
#include <gtest/gtest.h>

#include <atomic>
#include <tw/tw.hpp>

namespace {

struct Permit {};
struct Turn {};

/// Holds back the permit until the other worker has taken its first turn without one.
class Issuer {
 public:
  using Events = tw::Events<Turn>;

  Issuer(tw::Context& ctx, const std::atomic<bool>* turn_taken) : turn_taken_(turn_taken) { ctx.schedule(1, Turn{}); }
  void on(tw::Context& ctx, const Turn& /*turn*/) const {
    while (!*turn_taken_) ctx.poll();
    ctx.send(1, 0.5, Permit{});
  }

 private:
  const std::atomic<bool>* turn_taken_;
};

class Taker {
 public:
  using Events = tw::Events<Permit, Turn>;

  Taker(tw::Context& ctx, std::atomic<bool>* turn_taken) : turn_taken_(turn_taken) { ctx.schedule(2, Turn{}); }
  void on(tw::Context& /*ctx*/, const Permit& /*permit*/) { ++permits_; }
  void on(tw::Context& ctx, const Turn& /*turn*/) {
    SCOPED_TRACE("in a turn, which is described at more length than a string holds in itself");
    *turn_taken_ = true;
    EXPECT_EQ(permits_, ctx.now() == 3 ? 2 : 1) << "at time " << ctx.now();
    if (ctx.now() < 100) ctx.schedule(1, Turn{});
  }

 private:
  std::atomic<bool>* turn_taken_;
  int permits_ = 0;
};

int run_expecting(std::vector<const char*> arguments, bool speculates) {
  arguments.insert(arguments.begin(), {"taker", "--quiet"});
  std::atomic<bool> turn_taken{!speculates};
  tw::Simulation sim{"taker", "Fails an expectation in a handler"};
  return sim.run(static_cast<int>(arguments.size()), arguments.data(), [&](tw::Model& model) {
    model.add<Issuer>(1, &turn_taken);
    model.add<Taker>(1, &turn_taken);
  });
}

TEST(AssertionsInHandlers, FailTheTestAndLetTheRunGoOn) {
  EXPECT_NONFATAL_FAILURE_ON_ALL_THREADS(EXPECT_EQ(run_expecting({"--sync", "sequential"}, false), 0), "at time 3");
}

TEST(AssertionsInHandlers, FailOnlyInEventsThatCommit) {
  EXPECT_NONFATAL_FAILURE_ON_ALL_THREADS(EXPECT_EQ(run_expecting({"--threads", "2", "--load-sharing", "off"}, true), 0),
                                         "at time 3");
}

}  // namespace
