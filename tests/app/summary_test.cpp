#include <gtest/gtest.h>

#include "engine/app/lost_time.hpp"
#include "engine/app/report.hpp"

struct Hub {
  using Events = tw::Events<>;
  explicit Hub(tw::Context& /*ctx*/) {}
};

namespace tw::engine {
namespace {

TEST(Summary, NamesTheWorstLpsOnlyIfMuchWasUndone) {
  const detail::Declarations declarations;
  detail::Population population;
  Model{population}.add<Hub>(10);
  const Settings settings;
  Result result;
  result.counts = {.processed = 1000, .rollbacks = 200};
  result.profile.causes = {{7, 100}, {2, 50}, {3, 30}, {9, 20}};
  const Report report{declarations, population, settings, {}, result};

  result.committed = 790;
  EXPECT_NE(summary(report).find("rollbacks: LP 7 (Hub) 50%, LP 2 (Hub) 25%, LP 3 (Hub) 15%\n"), std::string::npos);
  result.committed = 810;
  EXPECT_EQ(summary(report).find("Hub"), std::string::npos);
}

/// A second of one worker's time, of which `held_ms` were held back, and `undone_ms` undone.
WorkerTime second_with(HoldReason reason, std::int64_t held_ms, std::int64_t undone_ms = 0) {
  constexpr std::int64_t kMs = 1'000'000;
  WorkerTime time{.busy_ns = (1000 - held_ms) * kMs, .event_ns = (1000 - held_ms) * kMs, .undone_ns = undone_ms * kMs};
  time.waiting_ns = reason == HoldReason::pause ? 0 : held_ms * kMs;
  time.held_back(reason) = held_ms * kMs;
  return time;
}

std::string explain(const WorkerTime& first, const WorkerTime& second, bool oversubscribed = false) {
  return explain_lost_time(std::vector{first, second}, oversubscribed);
}

TEST(LostTime, IsExplainedOnlyIfItIsMostOfTheRun) {
  using enum HoldReason;
  EXPECT_EQ(explain(second_with(window, 300, 150), second_with(no_events, 300, 200)), "");
  EXPECT_EQ(explain(second_with(window, 300, 200), second_with(no_events, 300, 300)),
            "30% held back, 25% rolling back: too few events can run at the same time");
  // The second worker slept, having no LPs.
  EXPECT_EQ(explain(second_with(no_events, 900), {}), "");
}

TEST(LostTime, NamesTheLikeliestCause) {
  using enum HoldReason;
  const auto cause = [](const std::string& line) { return line.substr(line.find(": ") + 2); };
  const auto both = [&](HoldReason reason) {
    return cause(explain(second_with(reason, 700), second_with(reason, 700)));
  };
  EXPECT_TRUE(both(memory).starts_with("memory"));
  EXPECT_TRUE(both(credit).starts_with("the network"));
  EXPECT_TRUE(both(output).starts_with("the disk or pipe"));
  EXPECT_TRUE(both(pause).starts_with("pauses"));
  EXPECT_TRUE(cause(explain(second_with(window, 200), second_with(window, 950))).starts_with("some workers"));
  EXPECT_TRUE(
      cause(explain(second_with(window, 700), second_with(window, 700), true)).starts_with("workers outnumber"));
  EXPECT_TRUE(cause(explain(second_with(window, 100, 600), second_with(window, 100, 600))).starts_with("stragglers"));
}

TEST(Summary, SaysWhereTheTimeWentInOneLine) {
  const detail::Declarations declarations;
  const detail::Population population;
  const Settings settings;
  Result result;
  result.profile.workers = {second_with(HoldReason::memory, 800), second_with(HoldReason::memory, 600)};
  EXPECT_NE(summary({declarations, population, settings, {}, result})
                .find("\n  time     70% held back, 0% rolling back: memory is short; raise --memory-limit\n"),
            std::string::npos);
}

TEST(Summary, SaysWhatWasDoneAcrossRanksAndWhy) {
  const detail::Declarations declarations;
  const detail::Population population;
  const Settings settings;
  Result result;
  const auto after = [&](MoveKind kind, MoveReason reason, int active) {
    result.profile.moves.push_back({0, 0, kind, reason, 0, active});
    const std::string text = summary({declarations, population, settings, {}, result});
    const std::size_t at = text.find("moves    ");
    return at == std::string::npos ? "" : text.substr(at, text.find('\n', at) - at);
  };
  EXPECT_EQ(after(MoveKind::groups, MoveReason::uneven_load, 2), "");
  EXPECT_EQ(after(MoveKind::start, MoveReason::ranks_outnumber_cores, 2),
            "moves    folded onto 2 ranks at the start, because ranks outnumber the cores");
  EXPECT_TRUE(after(MoveKind::restart, MoveReason::no_parallelism, 1)
                  .ends_with("cores; then folded onto 1 rank by starting again, for want of parallelism"));
  EXPECT_EQ(after(MoveKind::migration, MoveReason::parallelism_appeared, 2),
            "moves    after 1 other, folded onto 1 rank by starting again, for want of parallelism; then unfolded onto "
            "2 ranks by migrating LPs, because parallelism appeared");
}

TEST(Summary, BlamesNoShortageOfCoresOnceSleepingRanksHaveFreedThem) {
  const detail::Declarations declarations;
  const detail::Population population;
  Settings settings;
  settings.oversubscribed = true;
  settings.host = {.ranks = {0, 1, 2, 3}, .ranks_that_fit = 2, .ranks_with_cores = {0, 1}};
  Result result;
  result.profile.workers = {second_with(HoldReason::window, 700), second_with(HoldReason::window, 700), {}, {}};
  const auto blames_cores = [&](int awake_ranks) {
    result.profile.awake_ranks = awake_ranks;
    return summary({declarations, population, settings, {}, result}).find("outnumber") != std::string::npos;
  };
  EXPECT_TRUE(blames_cores(4));
  EXPECT_FALSE(blames_cores(2));
}

}  // namespace
}  // namespace tw::engine
