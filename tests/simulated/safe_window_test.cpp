// The engine's own decisions on safe windows, and wrong guesses. Time is virtual, so each repeats exactly.
#include <cmath>
#include <csignal>

#include "engine/job/exit_status.hpp"
#include "tests/simulated/scenario.hpp"

namespace tw::simulated {
namespace {

constexpr LpId kLps = 64;
constexpr Time kLookahead = 1;

/// By the number of ranks. Two workers run in each case.
class SafeWindow : public Scenario, public testing::WithParamInterface<int> {
 protected:
  SafeWindow() {
    machine_.ranks = GetParam();
    machine_.most_turns = 200'000'000;
    settings_.threads = 2 / GetParam();
    settings_.end_time = 1000;
    // Logging takes no virtual time, so slow steps stand in for its cost.
    probes_.after_step = [this](int /*index*/, const engine::Rank& rank) {
      machine_.costs.step_ns = rank.mode() == engine::ExecutionMode::optimistic ? 50'000 : 100;
    };
  }

  /// Every LP passes four tokens on, each after `least_delay(ctx)` or more.
  static Script tokens(const std::function<Time(Context&)>& least_delay) {
    return {[](Context& ctx) {
              for (int token = 0; token < 4; ++token) tick_soon(ctx);
            },
            [least_delay](Context& ctx) {
              compute(1'000);
              if (ctx.random().below(16) == 0) ctx.print("{} {}\n", ctx.self(), ctx.now());
              const auto to = static_cast<LpId>(ctx.random().below(kLps));
              ctx.send(to, least_delay(ctx) + ctx.random().exponential(0.5), Tick{});
            }};
  }

  /// As `tokens`, and LP 0 calls `mishap` at time 600. That takes long enough for the other worker to run ahead.
  static Script tokens_with(const std::function<void(Context&)>& mishap) {
    const Script plain = tokens([](Context& /*ctx*/) { return kLookahead; });
    return {[plain](Context& ctx) {
              plain.start(ctx);
              if (ctx.self() == 0) ctx.schedule(600, Tick{});
            },
            [plain, mishap](Context& ctx) {
              if (ctx.now() != 600) return plain.tick(ctx);
              compute(20'000'000);
              mishap(ctx);
            }};
  }

  /// Runs the script with every event logged and then with windows, and expects the same answer.
  engine::Result compare(const Script& script) {
    std::string text;
    on_write_ = [&](std::string_view more) { text += more; };
    settings_.safe_window = false;
    logged_ = run(kLps, script);
    const std::string logged_text = std::exchange(text, {});
    settings_.safe_window = true;
    engine::Result guessed = run(kLps, script);
    EXPECT_EQ(guessed.digest, logged_.digest);
    EXPECT_EQ(guessed.committed, logged_.committed);
    EXPECT_EQ(guessed.message, logged_.message);
    EXPECT_EQ(guessed.end_time, logged_.end_time);
    EXPECT_TRUE(text == logged_text && !text.empty());
    EXPECT_EQ(logged_.counts.bare, 0U);
    return guessed;
  }

  static double bare_share(const engine::Result& result) {
    return static_cast<double>(result.counts.bare) / static_cast<double>(result.counts.processed);
  }
  static std::uint64_t recoveries(const engine::Result& result) { return result.profile.windows.recoveries; }
  [[nodiscard]] double speed_against_logged(const engine::Result& result) const {
    return logged_.wall_seconds / result.wall_seconds;
  }

  void warn(std::string_view text) override { warnings_ += text; }

  engine::Result logged_;
  std::string warnings_;
};
INSTANTIATE_TEST_SUITE_P(, SafeWindow, testing::Values(1, 2));

TEST_P(SafeWindow, ATrueLookaheadIsLearnedAndNeverRecoveredFrom) {
  const engine::Result result = compare(tokens([](Context& /*ctx*/) { return kLookahead; }));
  EXPECT_GT(bare_share(result), 0.9);
  EXPECT_EQ(recoveries(result), 0U);
  EXPECT_NEAR(result.profile.windows.lookahead.value(), kLookahead, 0.01);
}

TEST_P(SafeWindow, EventsWithNoLookaheadAreLogged) {
  settings_.end_time = 200;
  const engine::Result result = compare(tokens([](Context& /*ctx*/) { return 0; }));
  EXPECT_EQ(result.counts.bare, 0U);
  EXPECT_EQ(recoveries(result), 0U);
}

TEST_P(SafeWindow, AModeThatIsNamedKeepsEveryEventLogged) {
  settings_.end_time = 100;
  const Script script = tokens([](Context& /*ctx*/) { return kLookahead; });
  EXPECT_GT(run(kLps, script).counts.bare, 0U);
  const engine::Settings plain = settings_;
  settings_.checkpoint_interval = 1;
  EXPECT_EQ(run(kLps, script).counts.bare, 0U);
  settings_ = plain;
  settings_.checkpoint = engine::CheckpointMode::full;
  EXPECT_EQ(run(kLps, script).counts.bare, 0U);
  settings_ = plain;
  settings_.preempt = engine::Preempt::poll;
  EXPECT_EQ(run(kLps, script).counts.bare, 0U);
}

TEST_P(SafeWindow, ADelayThatShrinksLateIsLearnedAfterOneRecovery) {
  const engine::Result result = compare(tokens([](Context& ctx) { return ctx.now() < 700 ? kLookahead : 0.25; }));
  EXPECT_EQ(recoveries(result), 1U);
  EXPECT_NEAR(result.profile.windows.lookahead.value(), 0.25, 0.01);
  EXPECT_GT(speed_against_logged(result), 0.8);
  // Between ranks, so short a window holds the workers back, and they may do better logged.
  EXPECT_GT(bare_share(result), GetParam() == 1 ? 0.8 : 0.6);
  // The run went back to a copy, and not to its start.
  EXPECT_LT(result.counts.processed, result.committed * 11 / 10);
}

TEST_P(SafeWindow, ALoneMessageWithNoDelayIsRecoveredFrom) {
  const engine::Result result = compare(tokens_with([](Context& ctx) { ctx.send(kLps - 1, 0, Parcel{}); }));
  EXPECT_EQ(recoveries(result), 1U);
  EXPECT_GT(speed_against_logged(result), 0.8);
}

TEST_P(SafeWindow, ALookaheadThatKeepsShrinkingCostsLittle) {
  const engine::Result result =
      compare(tokens([](Context& ctx) { return std::ldexp(16 * kLookahead, -static_cast<int>(ctx.now() / 100)); }));
  EXPECT_GT(recoveries(result), 1U);
  EXPECT_GT(speed_against_logged(result), 0.8);
}

TEST_P(SafeWindow, EventsThatRanPastAStopAreTakenBack) {
  const engine::Result result = compare(tokens_with([](Context& ctx) { ctx.stop(); }));
  EXPECT_EQ(result.outcome, engine::Outcome::stopped);
  EXPECT_EQ(recoveries(result), 1U);
}

TEST_P(SafeWindow, EventsThatRanPastAFaultAreTakenBack) {
  expected_status_ = engine::kStatusModelFault;
  const engine::Result result = compare(tokens_with([](Context& ctx) { ctx.require(false, "as planned"); }));
  EXPECT_EQ(recoveries(result), 1U);
}

TEST_P(SafeWindow, ADoomedBareEventMayFailOrLoopForEver) {
  const std::vector<std::function<void(Context&)>> dooms{[](Context& ctx) { ctx.require(false, "doomed"); },
                                                         [](Context& /*ctx*/) {
                                                           while (true) compute(1'000'000);
                                                         },
                                                         [](Context& ctx) { ctx.stop(); }};
  for (const auto& doom : dooms) {
    // The last LP's own generator tells it whether LP 0's message, which it cannot foresee, has come.
    const Script plain = tokens_with([](Context& ctx) { ctx.send(kLps - 1, 0.125, Tick{}); });
    const Script script{[&](Context& ctx) {
                          plain.start(ctx);
                          if (ctx.self() == kLps - 1) ctx.schedule(600.25, Tick{});
                        },
                        [&](Context& ctx) {
                          if (ctx.now() == 600.125) {
                            ctx.random() = ctx.random_stream(0);
                          } else if (ctx.now() == 600.25) {
                            if (ctx.random()() != ctx.random_stream(0)()) doom(ctx);
                          } else if (ctx.self() != kLps - 1 || ctx.now() < 600 || ctx.now() > 601) {
                            plain.tick(ctx);
                          }
                        }};
    const engine::Result result = compare(script);
    EXPECT_EQ(result.outcome, engine::Outcome::end_time);
    EXPECT_EQ(recoveries(result), 1U);
  }
}

TEST_P(SafeWindow, ASignalEndsALongReplayWithNoFurtherRecoveryAndSaysHowFarItCame) {
  // Each event takes a hundred times as long in the replay, which begins at the start of the run.
  bool surprised = false;
  const Script plain = tokens_with([&](Context& ctx) { surprised = true, ctx.send(kLps - 1, 0, Parcel{}); });
  const Script script{[&](Context& ctx) {
                        plain.start(ctx);
                        void* volatile ballast = operator new (std::size_t{1} << 20);
                        static_cast<void>(ballast);
                      },
                      [&](Context& ctx) {
                        if (surprised && ctx.now() < 599) {
                          signal_ = SIGTERM;
                          compute(100'000);
                        }
                        plain.tick(ctx);
                      }};
  machine_.costs.idle_ns = 20'000;
  expected_status_ = 128 + SIGTERM;
  const engine::Result result = run(kLps, script);
  EXPECT_EQ(recoveries(result), 1U);
  EXPECT_LT(result.end_time, 599);
  EXPECT_NE(warnings_.find("ends during a replay"), std::string::npos);
}

TEST_P(SafeWindow, LpsThatLeaveNoRoomForACopyStillRunBare) {
  const Script plain = tokens([](Context& /*ctx*/) { return kLookahead; });
  const Script script{[&](Context& ctx) {
                        plain.start(ctx);
                        void* volatile ballast = operator new (std::size_t{1} << 20);
                        static_cast<void>(ballast);
                      },
                      plain.tick};
  settings_.end_time = 300;
  const double roomy_seconds = run(kLps, script).wall_seconds;
  settings_.memory_limit_bytes = (std::uint64_t{76} << 20) / static_cast<std::uint64_t>(GetParam());
  const engine::Result tight = run(kLps, script);
  EXPECT_GT(bare_share(tight), 0.9);
  EXPECT_LT(tight.wall_seconds, 1.5 * roomy_seconds);
}

}  // namespace
}  // namespace tw::simulated
