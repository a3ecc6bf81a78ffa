// The load-sharing policy, on a made-up machine whose speed follows from the blocks chosen.
#include "engine/balance/load_balancer.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <random>

namespace tw::engine {
namespace {

std::uint64_t heaviest(const std::vector<std::uint64_t>& work, const Boundaries& blocks) {
  std::uint64_t most = 0;
  for (std::size_t i = 0; i + 1 < blocks.size(); ++i) {
    most = std::max(most, std::accumulate(work.begin() + blocks[i], work.begin() + blocks[i + 1], std::uint64_t{0}));
  }
  return most;
}

TEST(BalancedBlocks, AreAsGoodAsTheBestByBruteForce) {
  std::mt19937_64 random{1};
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<std::uint64_t> work(3 + random() % 8);
    for (std::uint64_t& each : work) each = random() % 3 == 0 ? 0 : 1000 * (random() % 100);
    const auto groups = static_cast<std::uint32_t>(work.size());
    std::uint64_t best = UINT64_MAX;
    for (std::uint32_t a = 1; a < groups; ++a) {
      for (std::uint32_t b = a + 1; b < groups; ++b) best = std::min(best, heaviest(work, {0, a, b, groups}));
    }
    const Boundaries blocks = balanced_blocks(work, 3);
    ASSERT_EQ(blocks.size(), 4);
    EXPECT_EQ(std::ranges::adjacent_find(blocks, std::greater_equal{}), blocks.end());
    EXPECT_EQ(heaviest(work, blocks), best);
  }
}

struct Outcome {
  Boundaries blocks;
  int moves = 0;
  /// The share of the run spent on one worker.
  double folded = 0;
};

/// Twenty seconds in which every group gets one event a beat. Each worker beyond the first adds `sync_ns` to a beat.
Outcome play(const std::vector<std::uint64_t>& event_ns, int workers, std::uint64_t sync_ns, double noise,
             std::int64_t pause_ns = 100'000) {
  constexpr std::int64_t kStepNs = 2'000'000;
  constexpr int kSteps = 10'000;
  std::mt19937_64 random{1};
  std::uniform_real_distribution<double> jitter{1 - noise, 1 + noise};
  Outcome outcome{even_blocks(static_cast<std::uint32_t>(event_ns.size()), workers)};
  LoadBalancer::Observation seen{0, 0, std::vector<std::uint64_t>(event_ns.size()), pause_ns};
  LoadBalancer policy{workers};
  policy.restart(seen);
  for (int step = 0; step < kSteps; ++step) {
    const std::uint64_t beats = kStepNs / (heaviest(event_ns, outcome.blocks) + sync_ns * (outcome.blocks.size() - 2));
    seen.now_ns += kStepNs;
    seen.committed += beats * event_ns.size();
    for (std::size_t group = 0; group < event_ns.size(); ++group) {
      seen.work_ns[group] += static_cast<std::uint64_t>(static_cast<double>(beats * event_ns[group]) * jitter(random));
    }
    outcome.folded += outcome.blocks.size() == 2 ? 1.0 / kSteps : 0;
    if (!policy.due(seen.now_ns, seen.committed)) continue;
    if (const auto plan = policy.consider(seen, outcome.blocks)) {
      outcome.blocks = *plan;
      ++outcome.moves;
      policy.restart(seen);
    }
  }
  return outcome;
}

TEST(LoadBalancer, EvensOutAnUnevenModelAndThenRests) {
  std::vector<std::uint64_t> event_ns(64, 10);
  std::fill_n(event_ns.begin(), 32, 5000);
  const Outcome outcome = play(event_ns, 2, 0, 0.3);
  EXPECT_NEAR(outcome.blocks[1], 16, 2);
  EXPECT_LE(outcome.moves, 2);
}

TEST(LoadBalancer, ADearPauseIsPaidOnlyForAGrossImbalance) {
  const auto moves = [](std::uint64_t heavy_ns) {
    std::vector<std::uint64_t> event_ns(64, 1000);
    std::fill_n(event_ns.begin(), 32, heavy_ns);
    return play(event_ns, 2, 0, 0, 2'000'000'000).moves;
  };
  EXPECT_EQ(moves(1600), 0);
  EXPECT_EQ(moves(50'000), 1);
}

TEST(LoadBalancer, DoesNotFlapUnderNoise) { EXPECT_EQ(play(std::vector<std::uint64_t>(64, 1000), 4, 0, 0.5).moves, 0); }

TEST(LoadBalancer, FoldsWhereWorkersOnlySlowTheRun) {
  const Outcome outcome = play(std::vector<std::uint64_t>(64, 30), 8, 3000, 0.1);
  // Each trial of more workers takes two periods.
  EXPECT_GT(outcome.folded, 0.9);
  EXPECT_LE(outcome.moves, 12);
}

TEST(LoadBalancer, ASlowStartFoldsOnlyAModelThatShowsNoParallelism) {
  for (const bool expected : {true, false}) {
    LoadBalancer policy{2};
    policy.expect_parallelism(expected);
    policy.restart({0, 0, {0, 0}, 0});
    EXPECT_EQ(policy.consider({20'000'000, 10'000, {1'000'000, 1'000'000}, 0}, {0, 1, 2}).has_value(), !expected);
  }
}

TEST(LoadBalancer, OneSlowPeriodAfterAMoveDoesNotFoldARun) {
  LoadBalancer policy{2};
  policy.restart({0, 0, {0, 0}, 0});
  ASSERT_FALSE(policy.consider({500'000'000, 10'000, {450'000'000, 450'000'000}, 0}, {0, 1, 2}));
  policy.forget_work();
  EXPECT_FALSE(policy.consider({560'000'000, 11'000, {455'000'000, 455'000'000}, 0}, {0, 1, 2}));
  EXPECT_TRUE(policy.consider({800'000'000, 12'000, {475'000'000, 475'000'000}, 0}, {0, 1, 2}));
}

TEST(LoadBalancer, ADearPauseDoesNotPutOffAFoldThatIsSureToPay) {
  EXPECT_GT(play(std::vector<std::uint64_t>(64, 30), 2, 20'000, 0.1, 2'000'000'000).folded, 0.8);
}

}  // namespace
}  // namespace tw::engine
