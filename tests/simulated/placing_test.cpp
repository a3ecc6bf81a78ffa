// The engine's own decisions on who runs what. Time is virtual, so each repeats exactly.
#include "tests/simulated/scenario.hpp"

namespace tw::simulated {
namespace {

using engine::HoldReason;
using engine::MoveKind;
using engine::MoveReason;
using Moves = std::vector<std::pair<MoveKind, MoveReason>>;

class Placing : public Scenario {
 protected:
  Placing() {
    machine_.ranks = 2;
    machine_.most_turns = 200'000'000;
    settings_.threads = 1;
  }

  /// Runs the script on fixed blocks and then as the engine likes, and expects the same answer.
  engine::Result compare(LpId lps, const Script& script) {
    std::string text;
    on_write_ = [&](std::string_view more) { text += more; };
    settings_.load_sharing = false;
    fixed_ = run(lps, script);
    const std::string fixed_text = std::exchange(text, {});
    settings_.load_sharing = true;
    engine::Result placed = run(lps, script);
    EXPECT_EQ(placed.digest, fixed_.digest);
    EXPECT_EQ(placed.committed, fixed_.committed);
    EXPECT_TRUE(text == fixed_text);
    EXPECT_EQ(moves_between_ranks(fixed_), Moves{});
    return placed;
  }

  static Moves moves_between_ranks(const engine::Result& result) {
    Moves moves;
    for (const engine::Move& move : result.profile.moves) {
      if (move.kind != MoveKind::groups) moves.emplace_back(move.kind, move.reason);
    }
    return moves;
  }

  engine::Result fixed_;
};

/// By whether the LPs are movable.
class Replacing : public Placing, public testing::WithParamInterface<bool> {
 protected:
  Replacing() { movable_ = GetParam(); }
  static MoveKind kind() { return GetParam() ? MoveKind::migration : MoveKind::restart; }
};
INSTANTIATE_TEST_SUITE_P(, Replacing, testing::Bool());

void pass_on(Context& ctx, Time delay) {
  if (ctx.random().below(16) == 0) ctx.print("{} {}\n", ctx.self(), ctx.now());
  ctx.send(static_cast<LpId>(ctx.random().below(ctx.lp_count())), delay, Tick{});
}

void start_one_chain(Context& ctx) {
  if (ctx.self() == 0) tick_soon(ctx);
}

TEST_F(Placing, AShuffledAssignmentMovesTheLpsAndNotTheAnswer) {
  const Script script{tick_soon, [](Context& ctx) {
                        compute(1'000);
                        ctx.print("{} {}\n", ctx.self(), ctx.now());
                        ctx.send(static_cast<LpId>(ctx.random().below(ctx.lp_count())), ctx.random().exponential(1),
                                 Tick{});
                      }};
  machine_.ranks = 3;
  settings_.threads = 2;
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

  settings_.placement = {0, {3, 5, 1, 2, 4, 0, 2, 5, 1, 4, 3, 0}};
  const engine::Result shuffled = run(12, script);
  EXPECT_EQ(first_ranks_lps, (std::vector<LpId>{2, 5, 8, 11}));
  EXPECT_GT(shuffled.counts.rollbacks, 0U);
  EXPECT_EQ(shuffled.digest, in_order.digest);
  EXPECT_EQ(text, text_in_order);
}

TEST_F(Placing, GroupsMoveWithoutPausingAnotherRank) {
  const Script script{tick_soon, [](Context& ctx) {
                        compute(1'000);
                        pass_on(ctx, 1);
                      }};
  settings_.threads = 2;
  settings_.end_time = 300;
  const std::uint64_t digest = run(8, script).digest;
  probes_.before_run = [flip = std::uint16_t{0}](int index, engine::Rank& rank) mutable {
    if (index != 1) return;
    rank.force_migrations([&](std::uint32_t /*groups*/) { return engine::Assignment{{flip ^= 1, 0, 1, 0}, 2}; });
  };
  const engine::Result result = run(8, script);
  EXPECT_EQ(result.digest, digest);
  EXPECT_GT(result.counts.migrations, 10U);
  EXPECT_EQ(held(result, 0, HoldReason::pause), 0);
  EXPECT_GT(held(result, 2, HoldReason::pause), 0.01);
}

TEST_P(Replacing, ARunWithNoParallelismFoldsOntoOneRank) {
  machine_.costs.latency_ns = 5'000;
  settings_.end_time = 100'000;
  const engine::Result result = compare(8, {start_one_chain, [](Context& ctx) {
                                              compute(500);
                                              pass_on(ctx, 1);
                                            }});
  EXPECT_EQ(moves_between_ranks(result), (Moves{{kind(), MoveReason::no_parallelism}}));
  EXPECT_EQ(result.profile.awake_ranks, 1);
  EXPECT_LT(result.wall_seconds, 0.6 * fixed_.wall_seconds);
}

TEST_P(Replacing, AFoldedRunUnfoldsWhenParallelismAppears) {
  static constexpr Time kBurst = 4'000;
  machine_.costs.latency_ns = 5'000;
  settings_.end_time = 6 * kBurst;
  const auto start = [](Context& ctx) {
    start_one_chain(ctx);
    ctx.schedule(kBurst + ctx.random().uniform(), Tick{});
  };
  const engine::Result result = compare(32, {start, [](Context& ctx) {
                                               compute(ctx.now() < kBurst ? 500 : 400'000);
                                               pass_on(ctx, ctx.now() < kBurst ? 1 : 40);
                                             }});
  EXPECT_EQ(moves_between_ranks(result),
            (Moves{{kind(), MoveReason::no_parallelism}, {kind(), MoveReason::parallelism_appeared}}));
  EXPECT_EQ(result.profile.awake_ranks, 2);
}

TEST_P(Replacing, WorkThatTheStripesPutOnOneRankIsSpread) {
  // The first and third quarters of the ids are the first rank's stripes.
  const auto start = [](Context& ctx) {
    if (ctx.self() / 8 % 2 == 0) tick_soon(ctx);
  };
  settings_.end_time = 2'000;
  const engine::Result result = compare(32, {start, [](Context& ctx) {
                                               compute(20'000);
                                               tick_soon(ctx);
                                             }});
  EXPECT_EQ(moves_between_ranks(result), (Moves{{kind(), MoveReason::uneven_load}}));
  EXPECT_LT(result.wall_seconds, 1.25 * fixed_.wall_seconds);
}

TEST_F(Placing, RanksThatOutnumberTheCoresSleep) {
  machine_.ranks = 5;
  settings_.host = {{0, 1, 2, 3, 4}, 2, {0, 1}, true};
  settings_.end_time = 50;
  const engine::Result result = compare(40, {tick_soon, [](Context& ctx) {
                                               compute(10'000);
                                               pass_on(ctx, 1);
                                             }});
  EXPECT_EQ(moves_between_ranks(result), (Moves{{MoveKind::start, MoveReason::ranks_outnumber_cores}}));
  for (std::size_t rank = 0; rank < 5; ++rank) EXPECT_EQ(result.profile.workers.at(rank).busy_ns != 0, rank < 2);
}

}  // namespace
}  // namespace tw::simulated
