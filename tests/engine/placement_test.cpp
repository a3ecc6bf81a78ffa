// Stripes, the sampler, the planner and the folding policy, each by itself.
#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <set>

#include "engine/balance/folding_policy.hpp"
#include "engine/balance/planner.hpp"
#include "engine/job/load_series.hpp"
#include "engine/lp/placement.hpp"

namespace tw::engine {
namespace {

struct Nothing {};
template <int Kind>
struct Idle {
  using Events = tw::Events<Nothing>;
  explicit Idle(Context& /*ctx*/) {}
  static void on(Context& /*ctx*/, const Nothing& /*event*/) {}
};

TEST(Stripes, GiveEveryWorkerItsShareOfEveryType) {
  detail::Population population;
  Model model{population};
  model.add<Idle<0>>(3'000);
  model.add<Idle<1>>(64);
  model.add<Idle<0>>(5'000);
  const Placement placement = deal_stripes(population, std::array{0, 2}, 2);
  std::array<std::array<double, 6>, 2> counts{};
  for (LpId lp = 0; lp < population.size(); ++lp) ++counts.at(population.block_of(lp).type).at(placement.worker_of(lp));
  for (const std::size_t worker : {0, 1, 4, 5}) {
    EXPECT_NEAR(counts[0][worker], 2'000, 60);
    EXPECT_NEAR(counts[1][worker], 16, 4);
  }
  EXPECT_EQ(placement.ranks_in_use(3, 2), (std::vector{0, 2}));
}

TEST(Stripes, BeginEachTypeWhereTheLastEnded) {
  detail::Population population;
  Model model{population};
  model.add<Idle<0>>(1);
  model.add<Idle<1>>(1);
  model.add<Idle<2>>(1);
  EXPECT_EQ(deal_stripes(population, std::array{0}, 3).worker_of_unit, (std::vector<std::uint32_t>{0, 1, 2}));
}

TEST(Stripes, KeepAHintedGroupTogether) {
  detail::Population population;
  Model model{population};
  model.add<Idle<0>>(600);
  model.group_by([](LpId lp) { return lp % 12; });
  model.add<Idle<1>>(600);
  population.close();
  const Placement placement = deal_stripes(population, std::array{0}, 2);
  for (LpId lp = 0; lp < 1'200; ++lp) ASSERT_EQ(placement.worker_of(lp), placement.worker_of(lp % 12));
  EXPECT_EQ(std::ranges::count(placement.worker_of_unit, 0), 600);
}

TEST(LoadSampler, KeepsToItsQuotaAndStillWeighsAllTheWork) {
  LoadSampler sampler;
  sampler.start({.work = 1'000});
  for (int i = 0; i < 300'000; ++i) sampler.add_work(i % 2, i, i % 2 == 0 ? 100 : 300);
  const LoadSamples samples = sampler.take();
  EXPECT_LE(samples.work.size(), 1'000U);
  std::array<double, 2> ns{};
  for (const WorkSample& sample : samples.work) ns.at(sample.lp) += sample.ns;
  EXPECT_NEAR(ns[0] / 15e6, 1, 0.2);
  EXPECT_NEAR(ns[1] / 45e6, 1, 0.2);
}

TEST(LoadSeries, KeepsItsTotalAsItsBinsWiden) {
  LoadSeries series;
  for (std::int64_t second = 0; second < 100; ++second)
    series.add(second * 1'000'000'000, second * 1'000'000'000 + 500);
  std::int64_t total_ns = 0;
  for (std::size_t bin = 0; bin < LoadSeries::kBins; ++bin) total_ns += series.running_ns(bin);
  EXPECT_EQ(total_ns, 50'000);
  EXPECT_EQ(series.bin_ns(), 1 << 30);
}

/// Each LP is a vertex, and two workers begin with a half of the ids each.
PlanningTask halves(LpId lps) {
  PlanningTask task{.samples = {}, .mean_event_ns = 200, .vertex_of = std::identity{}, .owners = {}, .threads = 2};
  for (LpId lp = 0; lp < lps; ++lp) task.owners.push_back(2 * lp / lps);
  return task;
}

/// People are dealt to towns at random, and `local` of their messages stay in town.
PlanningTask towns(LpId people, LpId town_count, double local) {
  std::mt19937 random{1};
  std::vector<LpId> by_town(people);
  std::iota(by_town.begin(), by_town.end(), 0);
  std::ranges::shuffle(by_town, random);
  const LpId size = people / town_count;
  PlanningTask task = halves(people);
  for (LpId i = 0; i < 6 * people; ++i) {
    const LpId from = random() % people;
    const LpId to =
        std::bernoulli_distribution{local}(random) ? from / size * size + random() % size : random() % people;
    task.samples.messages.push_back({by_town[from], by_town[to], 1});
    if (i % 8 == 0) task.samples.work.push_back({static_cast<Time>(i), by_town[from], 1'600});
  }
  task.samples.sending_events = task.samples.messages.size();
  return task;
}

double share_cut(const PlanningTask& task, const std::vector<std::uint32_t>& owners) {
  const auto is_cut = [&](const MessageSample& message) { return owners[message.from] != owners[message.to]; };
  return static_cast<double>(std::ranges::count_if(task.samples.messages, is_cut)) /
         static_cast<double>(task.samples.messages.size());
}

TEST(Planner, FindsTownsThatTheIdsHide) {
  const PlanningTask task = towns(20'000, 40, 0.95);
  const PlannedOwners plan = plan_owners(task);
  EXPECT_LT(share_cut(task, plan.owners), 0.07);
  EXPECT_NEAR(static_cast<double>(std::ranges::count(plan.owners, 0)), 10'000, 700);
  EXPECT_LT(plan.time_ratio, 0.85);
  EXPECT_FALSE(plan.evens_load);
}

TEST(Planner, PromisesNothingWhereMessagesGoAnywhere) { EXPECT_GT(plan_owners(towns(20'000, 40, 0)).time_ratio, 0.95); }

TEST(Planner, ValuesRareMessagesByTheRollbacksThatTheyCause) {
  PlanningTask task = towns(2'000, 10, 1);
  task.samples.sending_events *= 100;
  // With no lookahead to be had, rollbacks are all that a plan can save.
  for (MessageSample& message : task.samples.messages) message.delay = 0;
  for (std::size_t i = 0; i < task.samples.messages.size(); i += 101) task.samples.messages[i].to = i % 2'000;
  EXPECT_GT(plan_owners(task).time_ratio, 0.95);
  task.rollback_share = 0.5;
  EXPECT_LT(plan_owners(task).time_ratio, 0.8);
}

TEST(Planner, EvensOutEachPeriodAndNotOnlyTheTotal) {
  // The halves take turns.
  PlanningTask task = halves(64);
  for (LpId i = 0; i < 4'096; ++i)
    task.samples.work.push_back({static_cast<Time>(i), i / 1'024 % 2 * 32 + i % 32, 200});
  const PlannedOwners plan = plan_owners(task);
  EXPECT_NEAR(static_cast<double>(std::count(plan.owners.begin(), plan.owners.begin() + 32, 0)), 16, 3);
  EXPECT_NEAR(static_cast<double>(std::count(plan.owners.begin() + 32, plan.owners.end(), 0)), 16, 3);
  EXPECT_TRUE(plan.evens_load);
}

TEST(Planner, CutsLongEdgesRatherThanShortOnes) {
  // A square of four LPs, in which 0-2 and 1-3 are quick.
  PlanningTask task = halves(4);
  for (LpId i = 0; i < 4'000; ++i) {
    task.samples.work.push_back({static_cast<Time>(i), i % 4, 200});
    task.samples.messages.push_back(i / 4 % 2 == 0 ? MessageSample{i % 4, i % 4 ^ 1, 10}
                                                   : MessageSample{i % 4, i % 4 ^ 2, 1});
  }
  task.samples.sending_events = 4'000;
  const std::vector<std::uint32_t> owners = plan_owners(task).owners;
  EXPECT_TRUE(owners[0] == owners[2] && owners[1] == owners[3] && owners[0] != owners[1]);
}

TEST(Planner, CutsMoreMessagesWhereThatLeavesALookahead) {
  // Two rows of LPs, each a chain of slow messages. Opposite LPs talk seldom, but with no delay.
  PlanningTask task = halves(64);
  std::mt19937 random{1};
  for (LpId i = 0; i < 16'000; ++i) {
    const LpId from = random() % 64;
    task.samples.work.push_back({static_cast<Time>(i), from, 200});
    const LpId along = from / 32 * 32 + (from + 1 + random() % 2) % 32;
    task.samples.messages.push_back(random() % 100 == 0 ? MessageSample{from, from ^ 32, 0}
                                                        : MessageSample{from, along, 5'000});
  }
  task.samples.sending_events = 16'000;
  const PlannedOwners plan = plan_owners(task);
  for (LpId lp = 0; lp < 32; ++lp) EXPECT_EQ(plan.owners[lp], plan.owners[lp + 32]);
  EXPECT_LT(plan.time_ratio, 0.9);
}

TEST(Planner, KeepsHeavyLpsApartAmongManyLightOnes) {
  // The first 16 LPs do three quarters of the work and talk to each other. The rest have one sample each.
  constexpr LpId kHeavy = 16;
  PlanningTask task = halves(10'000);
  task.threads = kHeavy;
  for (LpId i = 0; i < 10'000; ++i) {
    task.samples.work.push_back({static_cast<Time>(i), i, 200});
    task.samples.messages.push_back({i, (i + 1) % 10'000, 1});
    if (i % 3 != 0) continue;
    task.samples.work.push_back({static_cast<Time>(i), i % kHeavy, 1'800});
    task.samples.messages.push_back({i % kHeavy, (i + 1) % kHeavy, 1});
  }
  task.samples.sending_events = task.samples.messages.size();
  const std::vector<std::uint32_t> owners = plan_owners(task).owners;
  EXPECT_GE(std::set(owners.begin(), owners.begin() + kHeavy).size(), kHeavy - 2);
}

TEST(Planner, SparesItselfWhereAskedUnlessTheWorkIsUneven) {
  PlanningTask task = towns(20'000, 40, 0.98);
  task.only_if_uneven = true;
  EXPECT_EQ(plan_owners(task).owners, task.owners);
  std::ranges::fill(task.owners, 0);
  EXPECT_LT(plan_owners(task).time_ratio, 0.7);
}

TEST(Slack, IsNoneWhereOneLpDoesMostOfTheWork) {
  LoadSamples samples;
  for (LpId i = 0; i < 100; ++i) samples.work.push_back({static_cast<Time>(i), i % 2 == 0 ? 7 : i, 1'000});
  EXPECT_GT(slack_of(samples, 2'000), 0);
  samples.work.front().ns = 100'000;
  EXPECT_EQ(slack_of(samples, 2'000), 0);
}

TEST(Slack, IsTheWorkBetweenMessagesWhereThoseTakeNoTime) {
  LoadSamples samples;
  for (LpId lp = 0; lp < 100; ++lp) samples.work.push_back({static_cast<Time>(lp), lp, 1'000});
  samples.messages.assign(10, {0, 1, 0});
  samples.sending_events = 300;
  EXPECT_EQ(slack_of(samples, 2'000), 60'000);
  samples.messages.assign(300, {0, 1, 9.9F});
  EXPECT_NEAR(slack_of(samples, 2'000), 12'000, 1);
}

constexpr MoveCosts kCheap{.fixed_ns = 1e6, .remaining_ns = 1e10};
/// A third of one core is busy.
constexpr Survey kIdle{.elapsed_ns = 3e7, .committed = 1e5, .work_ns = 1e7, .slack_ns = 100};

TEST(FoldingPolicy, FoldsOnlyAnIdleRunWithEnoughAhead) {
  EXPECT_EQ(FoldingPolicy{}.consider(kIdle, kCheap, false, 2), MoveReason::no_parallelism);
  EXPECT_EQ(FoldingPolicy{}.consider({3e7, 1e5, 4e7, 100}, kCheap, false, 2), std::nullopt);
  EXPECT_EQ(FoldingPolicy{}.consider(kIdle, {.replayed_events = 1e6, .remaining_ns = 1e8}, false, 2), std::nullopt);
}

TEST(FoldingPolicy, WaitsOutASlowStartWhereTheModelHasSlack) {
  FoldingPolicy policy;
  const Survey slow{.elapsed_ns = 1.5e8, .committed = 1e5, .work_ns = 5e7, .slack_ns = 1e6};
  for (int i = 0; i < 2; ++i) EXPECT_EQ(policy.consider(slow, kCheap, false, 2), std::nullopt);
  EXPECT_EQ(policy.consider(slow, kCheap, false, 2), MoveReason::no_parallelism);
}

TEST(FoldingPolicy, UndoesAFoldThatWasSlowerAndThenWaits) {
  FoldingPolicy policy;
  ASSERT_EQ(policy.consider(kIdle, kCheap, false, 2), MoveReason::no_parallelism);
  EXPECT_EQ(policy.consider({3e7, 5e4, 3e7, 100}, kCheap, true, 2), MoveReason::trial_undone);
  EXPECT_EQ(policy.consider(kIdle, kCheap, false, 2), std::nullopt);
}

TEST(FoldingPolicy, UnfoldsOnlyOnceTheModelHasSlack) {
  FoldingPolicy policy;
  ASSERT_EQ(policy.consider(kIdle, kCheap, false, 2), MoveReason::no_parallelism);
  for (int i = 0; i < 5; ++i) EXPECT_EQ(policy.consider({1e9, 1e7, 1e9, 100}, kCheap, true, 2), std::nullopt);
  EXPECT_EQ(policy.consider({1e7, 1e5, 1e7, 1e6}, kCheap, true, 2), MoveReason::parallelism_appeared);
}

}  // namespace
}  // namespace tw::engine
