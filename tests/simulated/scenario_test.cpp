// Small models on the simulated cluster, each made to show one behaviour of the engine.
#include "tests/simulated/scenario.hpp"

namespace tw::simulated {
namespace {

using engine::HoldReason;

TEST_F(Scenario, AModelThatNearlyFillsTheMemoryLimitStillRunsInParallel) {
  const Script script{[](Context& ctx) {
                        // LP 0 holds most of the memory, and has no events.
                        if (ctx.self() != 0) return tick_soon(ctx);
                        void* volatile ballast = operator new (std::size_t{64} << 20);
                        static_cast<void>(ballast);
                      },
                      [](Context& ctx) {
                        compute(100'000);
                        tick_soon(ctx);
                      }};
  settings_.end_time = 300;
  std::uint64_t peak_bytes = 0;
  probes_.after_step = [&](int /*index*/, const engine::Rank& rank) {
    peak_bytes = std::max(peak_bytes, rank.state().budget.used());
  };
  const double roomy_seconds = run(64, script).wall_seconds;
  settings_.memory_limit_bytes = peak_bytes / 96 * 100;
  const engine::Result tight = run(64, script);
  EXPECT_GT(held(tight, 0, HoldReason::memory), 0);
  EXPECT_LT(tight.wall_seconds, 1.1 * roomy_seconds);
}

TEST_F(Scenario, TextIsWrittenThoughAnEventFarAheadHasNotCommitted) {
  // LPs 0 and 1 share a worker. LP 0 runs far ahead at once, so LP 1's line comes after it in their log.
  Time latest = 0;
  const Script script{[](Context& ctx) {
                        if (ctx.self() == 0) ctx.schedule(1999, Tick{});
                        if (ctx.self() == 2) ctx.schedule(1, Tick{});
                      },
                      [&](Context& ctx) {
                        compute(10'000);
                        if (ctx.self() == 0) return;
                        ctx.print("{}", ctx.now());
                        if (ctx.self() == 1) return;
                        latest = ctx.now();
                        if (ctx.now() == 10) ctx.send(1, 0.5, Tick{});
                        ctx.schedule(1, Tick{});
                      }};
  settings_.end_time = 2000;
  Time longest_wait = 0;
  on_write_ = [&](std::string_view text) {
    longest_wait = std::max(longest_wait, latest - std::stod(std::string{text}));
  };
  EXPECT_EQ(run(4, script).committed, 2001U);
  EXPECT_LT(longest_wait, 100);
}

TEST_F(Scenario, EveryRankWaitsWhileTheSinkHasABacklog) {
  std::uint64_t events = 0;
  const Script script{tick_soon, [&](Context& ctx) {
                        compute(10'000);
                        ++events;
                        tick_soon(ctx);
                      }};
  machine_.ranks = 2;
  settings_.end_time = 200;
  // The sink is stuck from the 100th event for 50,000 steps, which is far longer than the rest would take.
  int stuck_steps = 0;
  std::uint64_t events_when_unstuck = 0;
  probes_.after_step = [&](int /*index*/, const engine::Rank& /*rank*/) {
    const bool stuck = events >= 100 && ++stuck_steps < 50'000;
    backlog_bytes_ = stuck ? std::size_t{1} << 30 : 0;
    if (stuck) events_when_unstuck = events;
  };
  const engine::Result result = run(8, script);
  EXPECT_LT(events_when_unstuck, 200U);
  EXPECT_GT(events, 1000U);
  EXPECT_GT(held(result, 3, HoldReason::output), 0.5);
}

TEST_F(Scenario, AWorkerWithLittleToDoWaitsAtItsWindowAndOneWithNothingHasNoEvents) {
  const Script script{[](Context& ctx) {
                        if (ctx.self() < 2) tick_soon(ctx);
                      },
                      [](Context& ctx) {
                        compute(ctx.self() == 0 ? 10'000 : 100);
                        tick_soon(ctx);
                      }};
  settings_.threads = 3;
  settings_.end_time = 30'000;
  const engine::Result result = run(3, script);
  EXPECT_LT(held(result, 0, HoldReason::window) + held(result, 0, HoldReason::no_events), 0.1);
  EXPECT_GT(held(result, 1, HoldReason::window), 0.4);
  EXPECT_GT(held(result, 2, HoldReason::no_events), 0.9);
}

TEST_F(Scenario, ARankWhosePacketsWaitIsHeldBackForCredit) {
  const Script script{[](Context& ctx) {
                        if (ctx.self() == 0) tick_soon(ctx);
                      },
                      [](Context& ctx) {
                        compute(100);
                        ctx.send(1, 1e6, Parcel{});
                        tick_soon(ctx);
                      }};
  machine_.ranks = 2;
  machine_.costs.credit_frames = 1;
  machine_.costs.latency_ns = 20'000;
  settings_.threads = 1;
  settings_.end_time = 500;
  const engine::Result result = run(2, script);
  EXPECT_GT(held(result, 0, HoldReason::credit), 0.3);
  EXPECT_EQ(held(result, 1, HoldReason::credit), 0);
}

TEST_F(Scenario, PausesAreCountedApart) {
  const Script script{tick_soon, [](Context& ctx) {
                        compute(1'000);
                        tick_soon(ctx);
                      }};
  settings_.end_time = 100;
  EXPECT_EQ(held(run(4, script), 0, HoldReason::pause), 0);
  probes_.before_run = [](int /*index*/, engine::Rank& rank) {
    rank.force_migrations([](std::uint32_t /*groups*/) { return engine::Assignment{{1, 0, 1, 0}, 2}; });
  };
  EXPECT_GT(held(run(4, script), 0, HoldReason::pause), 0.01);
}

TEST_F(Scenario, MoreChannelsCarryMoreWhereOneIsTheLimit) {
  machine_.ranks = 2;
  machine_.costs.packing_ns_per_byte = 20;
  settings_.threads = 4;
  settings_.end_time = 10;
  const auto send = [](Context& ctx) {
    charge(200);
    ctx.send((ctx.self() + ctx.lp_count() / 2) % ctx.lp_count(), 1 + ctx.random().uniform(0, 1), Tick{});
  };
  const engine::Result one = run(8192, {send, send});
  settings_.channels = 4;
  const engine::Result four = run(8192, {send, send});
  EXPECT_EQ(four.digest, one.digest);
  EXPECT_LT(four.wall_seconds, 0.6 * one.wall_seconds);
}

}  // namespace
}  // namespace tw::simulated
