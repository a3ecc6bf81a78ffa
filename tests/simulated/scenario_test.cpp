// Small models on the simulated cluster, each made to show one behaviour of the engine.
#include <gtest/gtest.h>

#include "tests/engine/null_sink.hpp"
#include "tests/simulated/machine/machine.hpp"
#include "tests/simulated/machine/node.hpp"

namespace tw::simulated {
namespace {

using engine::HoldReason;

struct Tick {};
struct Parcel {
  std::array<std::byte, 20'000> bytes;
};

/// What the LPs of a scenario do: `start` in the constructor, and `tick` for each Tick.
struct Script {
  std::function<void(Context&)> start;
  std::function<void(Context&)> tick;
};

struct Scripted {
  using Events = tw::Events<Tick, Parcel>;
  Scripted(Context& ctx, const Script* its_script) : script(its_script) { script->start(ctx); }
  void on(Context& ctx, const Tick& /*event*/) const { script->tick(ctx); }
  static void on(Context& /*ctx*/, const Parcel& /*event*/) {}

  const Script* script;
};

void tick_soon(Context& ctx) { ctx.schedule(ctx.random().exponential(1), Tick{}); }

class Scenario : public testing::Test, public engine::test::NullSink {
 protected:
  Scenario() {
    machine_.most_turns = 20'000'000;
    machine_.costs.idle_ns = 2'000;
    settings_.threads = 2;
    settings_.load_sharing = false;
  }

  engine::Result run(LpId lps, const Script& script) {
    detail::Population population;
    Model{population}.add<Scripted>(lps, &script);
    const std::atomic<int> signal{0};
    const auto job_for = [&](comm::Cluster& cluster) {
      return engine::Job{settings_, population, 0, 0, 0, false, cluster, *this, signal, {}, positions_};
    };
    engine::Result result = run_machine(machine_, job_for, probes_).ranks.front().result;
    EXPECT_EQ(result.status, 0) << result.message;
    return result;
  }

  /// The share of the run for which `reason` held one worker back.
  static double held(const engine::Result& result, std::size_t worker, HoldReason reason) {
    return static_cast<double>(result.profile.workers.at(worker).held_back(reason)) * 1e-9 / result.wall_seconds;
  }

  void write(std::uint32_t /*stream*/, std::string_view text) override { on_write_(text); }
  [[nodiscard]] std::size_t backlog_bytes() const override { return backlog_bytes_; }

  Machine machine_;
  engine::Settings settings_;
  std::vector<LpId> positions_;
  Probes probes_;
  std::function<void(std::string_view)> on_write_ = [](std::string_view /*text*/) {};
  std::size_t backlog_bytes_ = 0;
};

TEST_F(Scenario, AShuffledAssignmentMovesTheLpsAndNotTheAnswer) {
  const Script script{tick_soon, [](Context& ctx) {
                        compute(1'000);
                        ctx.print("{} {}\n", ctx.self(), ctx.now());
                        ctx.send(static_cast<LpId>(ctx.random().below(ctx.lp_count())), ctx.random().exponential(1),
                                 Tick{});
                      }};
  machine_.ranks = 3;
  settings_.end_time = 100;
  std::string text;
  on_write_ = [&](std::string_view more) { text += more; };
  std::vector<LpId> first_ranks_lps;
  probes_.after_step = [&](int index, const engine::Rank& rank) {
    if (index != 0 || !first_ranks_lps.empty()) return;
    for (LpId lp = 0; lp < 12; ++lp) {
      if (rank.state().partition().is_local(lp) && rank.state().lps.record(lp).state != nullptr)
        first_ranks_lps.push_back(lp);
    }
  };
  const engine::Result in_order = run(12, script);
  const std::string text_in_order = std::exchange(text, {});
  EXPECT_EQ(std::exchange(first_ranks_lps, {}), (std::vector<LpId>{0, 1, 2, 3}));

  positions_ = {7, 11, 2, 5, 9, 0, 4, 10, 3, 8, 6, 1};
  const engine::Result shuffled = run(12, script);
  EXPECT_EQ(first_ranks_lps, (std::vector<LpId>{2, 5, 8, 11}));
  EXPECT_GT(shuffled.counts.rollbacks, 0U);
  EXPECT_EQ(shuffled.digest, in_order.digest);
  EXPECT_EQ(text, text_in_order);
}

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
  machine_.costs.credit_packets = 1;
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

}  // namespace
}  // namespace tw::simulated
