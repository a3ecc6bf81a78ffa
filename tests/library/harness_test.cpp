// LpHarness drives one LP as a run would.
#include <gtest/gtest-spi.h>
#include <gtest/gtest.h>

#include <cereal/types/memory.hpp>
#include <cereal/types/string.hpp>
#include <iostream>
#include <limits>
#include <tw/lp_harness.hpp>

#include "tests/library/relay.hpp"

namespace {

struct Step {
  int number;

  bool operator==(const Step&) const = default;
};

/// Too long to lie in an event.
struct Block {
  std::array<int, 100> numbers;
};

struct Letter {
  std::unique_ptr<std::string> text;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(text);
  }
};

/// Has the test's own code for its handler.
class Puppet {
 public:
  using Events = tw::Events<Step, Block, Letter>;
  using Code = std::function<void(tw::Context&, int)>;

  Puppet(tw::Context& ctx, const Code& code, int first_step = 0) : code_(code) {
    if (first_step != 0) code(ctx, first_step);
  }
  void on(tw::Context& ctx, const Step& step) const { code_(ctx, step.number); }
  static void on(tw::Context& ctx, const Block& block) { ctx.send(1, 1, block); }
  static void on(tw::Context& ctx, const Letter& letter) { ctx.send(1, 1, letter); }

 private:
  Code code_;
};

using Harness = tw::LpHarness<Puppet>;
using Steps = std::vector<Harness::Message<Step>>;

template <class Error = std::runtime_error>
std::string message_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

TEST(LpHarness, AnLpDoesWhatItDoesInARun) {
  relay::Race race;
  race.setup.runners = 1;
  const tw::RunResult result = race.run({.warmup = 5, .seed = 9});

  tw::LpHarness<relay::Runner> runner{race.sim, {.lp_count = 1, .seed = 9, .warmup = 5}, race.setup};
  runner.run_until(20);
  runner.finish();
  EXPECT_EQ(runner.counted(race.setup.passes), result["passes"].count);
  EXPECT_EQ(std::ssize(runner.observed(race.setup.leg)), result["leg"].count);
  EXPECT_EQ(std::ranges::max(runner.observed(race.setup.leg)), result["leg"].max);
  EXPECT_EQ(runner.level(race.setup.running), 1);
  EXPECT_EQ(runner.rows(race.setup.log), result.rows(race.setup.log));
  EXPECT_EQ(runner.printed(), result.text);
  EXPECT_THROW(runner.run_until(30), std::logic_error);
}

TEST(LpHarness, ShowsSendsTimersAndCancellations) {
  std::vector<tw::Timer> timers;
  std::vector<int> steps;
  Harness puppet{
      {.self = 3}, [&](tw::Context& ctx, int step) {
        steps.push_back(step);
        if (step == 1) {
          ctx.multicast(tw::LpRange{4, 2}, 0.5, Step{9});
          timers = {ctx.schedule(2, Step{20}), ctx.schedule(1, Step{11}, tw::Phase{1}), ctx.schedule(1, Step{10})};
        } else if (step == 2) {
          for (const std::size_t which : {0, 0, 1, 2}) ctx.cancel(timers[which]);
        }
      }};
  puppet.deliver(1, Step{1});
  EXPECT_EQ(puppet.sent<Step>(), (Steps{{4, 1.5, {9}}, {5, 1.5, {9}}}));
  EXPECT_EQ(puppet.scheduled<Step>(), (Steps{{3, 3, {20}}, {3, 2, {11}}, {3, 2, {10}}}));
  puppet.clear();
  puppet.deliver(2, Step{2});
  EXPECT_EQ(puppet.cancelled<Step>(), (Steps{{3, 3, {20}}}));
  EXPECT_EQ(puppet.sent<Step>(), Steps{});
  puppet.run_until(std::numeric_limits<tw::Time>::infinity());
  EXPECT_EQ(steps, std::vector({1, 10, 11, 2}));
  EXPECT_EQ(puppet.now(), 2);
}

TEST(LpHarness, CarriesLongAndSerialisedEvents) {
  Harness puppet{{}, Puppet::Code{}};
  Block block{};
  block.numbers.back() = 7;
  puppet.deliver(0, block);
  puppet.deliver(0, Letter{std::make_unique<std::string>(5000, 'x')});
  EXPECT_EQ(puppet.sent<Block>().at(0).event.numbers, block.numbers);
  EXPECT_EQ(*puppet.sent<Letter>().at(0).event.text, std::string(5000, 'x'));
}

/// Each job waits for the one machine, but not for ever.
class Workshop {
 public:
  using Events = tw::Events<Step>;

  explicit Workshop(tw::Context& ctx) : ctx_(ctx) { ctx.start(open()); }
  void on(tw::Context& ctx, const Step& step) { ctx.start(job(step)); }

 private:
  tw::Process open() {
    const std::optional<Step> first = co_await ctx_.receive<Step>();
    ctx_.print("opened by {};", first->number);
  }
  tw::Process job(Step step) {
    const tw::Claim machine = co_await machine_.claim({.patience = 3});
    if (!machine) co_return ctx_.print("{} left at {};", step.number, ctx_.now());
    co_await ctx_.wait(2);
    ctx_.send(1, 0, step);
  }

  tw::Context& ctx_;
  tw::Resource machine_{1};
};

TEST(LpHarness, DrivesProcesses) {
  tw::LpHarness<Workshop> workshop;
  for (const int number : {0, 1, 2, 3}) workshop.deliver(1, Step{number});
  workshop.run_until(3);
  EXPECT_EQ(workshop.sent<Step>().size(), 1U);
  workshop.run_until(10);
  EXPECT_EQ(workshop.sent<Step>(), (std::vector<tw::LpHarness<Workshop>::Message<Step>>{{1, 3, {1}}, {1, 5, {2}}}));
  EXPECT_EQ(workshop.printed(), "opened by 0;3 left at 4;");
}

TEST(LpHarness, KeepsAllTextAndTheStreamsRules) {
  const auto flags = std::cout.flags();
  const auto print = [](tw::Context& ctx, int step) {
    std::cout << 255 << (step == 1 ? std::hex : std::oct);
    std::printf(" %d", step);
    ctx.print(";");
  };
  Harness first{{}, print, 1};
  Harness second{{}, print};
  for (Harness* each : {&first, &second, &first}) each->deliver(1, Step{2});
  EXPECT_EQ(first.printed(), "255 1;ff 2;ff 2;");
  EXPECT_EQ(second.printed(), "255 2;");
  EXPECT_EQ(std::cout.flags(), flags);
}

TEST(LpHarness, AFailingAssertionInAHandlerIsAnOrdinaryFailure) {
  static Harness puppet{{}, [](tw::Context& ctx, int step) {
                          EXPECT_NE(step, 1) << "expected";
                          ASSERT_NE(step, 2) << "asserted";
                          ctx.print("went on");
                        }};
  EXPECT_NONFATAL_FAILURE(puppet.deliver(1, Step{1}), "expected");
  EXPECT_FATAL_FAILURE(puppet.deliver(2, Step{2}), "asserted");
  EXPECT_EQ(puppet.printed(), "went on");
}

TEST(LpHarness, AFaultIsThrownWithTheRunsMessage) {
  const std::vector<std::pair<Puppet::Code, std::string>> faults{
      {[](tw::Context& ctx, int) { ctx.require(false, "no"); }, "requirement failed: no"},
      {[](tw::Context& ctx, int) { ctx.send(8, 1, Step{}); }, "sent Step to LP 8, but the model has 8 LPs"},
      {[](tw::Context& ctx, int) { ctx.count({}); }, "used a counter that did not come from Simulation::counter"},
      {[](tw::Context&, int) { throw std::logic_error("oh"); }, "uncaught std::logic_error: oh"},
      {[](tw::Context&, int) { __builtin_trap(); }, "illegal instruction"}};
  for (const auto& [fault, cause] : faults) {
    Harness puppet{{.self = 7, .lp_count = 8}, [&code = fault](tw::Context& ctx, int step) {
                     ctx.send(0, 1, Block{});
                     code(ctx, step);
                   }};
    EXPECT_EQ(message_of([&] { puppet.deliver(2.5, Step{}); }), "LP 7 (Puppet) failed at time 2.5 in Step: " + cause);
    EXPECT_TRUE(puppet.sent<Block>().empty());
    EXPECT_THROW(puppet.deliver(3, Step{}), std::logic_error);
  }
  const auto refuse = [](tw::Context&, int) { throw tw::InputError("bad"); };
  EXPECT_EQ(message_of<tw::InputError>([&] { Harness{{}, refuse, 1}; }), "LP 0 (Puppet): bad");
}

TEST(LpHarness, RefusesWhatNoRunWouldDo) {
  Harness puppet{{}, [](tw::Context& ctx, int step) { step == 1 ? ctx.send(0, 2, Step{2}) : ctx.stop(); }};
  puppet.deliver(5, Step{1});
  EXPECT_EQ(message_of<std::logic_error>([&] { puppet.deliver(4, Step{}); }),
            "the LP is at time 5, and cannot go to 4");
  EXPECT_EQ(message_of<std::logic_error>([&] { puppet.deliver(9, Step{}); }),
            "the LP stopped the run at time 7, so no event follows");
  EXPECT_TRUE(puppet.stopped());
  EXPECT_THROW((Harness{{.self = 4, .lp_count = 4}, Puppet::Code{}}), std::logic_error);
}

}  // namespace
