// The engine's smaller controllers, each fed numbers.
#include <gtest/gtest.h>

#include "engine/balance/stealing_policy.hpp"
#include "engine/queue/pending_set.hpp"
#include "engine/rollback/checkpoint_interval.hpp"
#include "engine/run/memory_pressure.hpp"
#include "engine/worker/handlers.hpp"

namespace tw::engine {
namespace {

constexpr std::int64_t kMs = 1'000'000;
constexpr std::size_t kLargeState = std::size_t{1} << 20;

TEST(CheckpointInterval, BalancesCheckpointsAgainstCoasting) {
  CheckpointInterval interval;
  interval.adapt({.checkpoint_ns = 5000, .event_ns = 100, .worker_rollback_rate = 0.01}, kLargeState);
  EXPECT_EQ(interval.events(), 100U);
  interval.adapt({.checkpoint_ns = 5, .event_ns = 1e6, .worker_rollback_rate = 0.01}, kLargeState);
  EXPECT_EQ(interval.events(), 1U);
}

TEST(CheckpointInterval, KeepsNoMoreEventsThanTheStateWeighs) {
  CheckpointInterval interval;
  interval.adapt({5000, 100, 1e-9}, 100 * sizeof(Event));
  EXPECT_EQ(interval.events(), 100U);
  interval.adapt({5000, 100, 1e-9}, 4 * sizeof(Event));
  EXPECT_EQ(interval.events(), 8U);
}

TEST(CheckpointInterval, FollowsTheLpsRecentRollbacks) {
  CheckpointInterval interval;
  const auto run = [&](int events, int events_per_rollback) {
    for (int event = 1; event <= events; ++event) {
      interval.note_event();
      if (event % events_per_rollback == 0) interval.note_rollback();
      interval.adapt({5000, 100, 0.01}, kLargeState);
    }
  };
  run(5000, 4);
  EXPECT_NEAR(interval.events(), 20, 2);
  run(50'000, 100);
  EXPECT_NEAR(interval.events(), 100, 10);
}

TEST(MemoryPressure, TheThresholdRisesOnlyForABaselineNearTheLimit) {
  MemoryPressure memory{1600};
  memory.note_trimmed(800, 0, 0);
  EXPECT_FALSE(memory.is_short(1500));
  EXPECT_TRUE(memory.is_short(1501));
  EXPECT_EQ(memory.speculation_bytes(), 400U);
  memory.note_trimmed(1540, 0, 0);
  EXPECT_FALSE(memory.is_short(1570));
  EXPECT_TRUE(memory.is_short(1571));
  EXPECT_EQ(memory.speculation_bytes(), 30U);
}

TEST(MemoryPressure, OnlyALastingShortageEarnsATrimAndTheNextWaitsLonger) {
  MemoryPressure memory{1600};
  EXPECT_FALSE(memory.wants_trim(0, 1550));
  EXPECT_FALSE(memory.wants_trim(15 * kMs, 1000));
  EXPECT_FALSE(memory.wants_trim(25 * kMs, 1550));
  EXPECT_TRUE(memory.wants_trim(45 * kMs, 1550));
  memory.note_trimmed(1000, 45 * kMs, kMs);
  EXPECT_FALSE(memory.wants_trim(100 * kMs, 1550));
  EXPECT_FALSE(memory.wants_trim(139 * kMs, 1550));
  EXPECT_TRUE(memory.wants_trim(140 * kMs, 1550));
  // A trim that took 100 ms.
  memory.note_trimmed(1000, 1000 * kMs, 100 * kMs);
  EXPECT_FALSE(memory.wants_trim(2000 * kMs, 1550));
  EXPECT_FALSE(memory.wants_trim(2799 * kMs, 1550));
  EXPECT_TRUE(memory.wants_trim(2800 * kMs, 1550));
}

TEST(MemoryPressure, ABaselineThatHasFallenIsMeasuredAgain) {
  MemoryPressure memory{1600};
  memory.note_trimmed(1590, 1000 * kMs, 0);
  for (const std::int64_t ms : {0, 100}) EXPECT_FALSE(memory.wants_trim(ms * kMs, 1550));
  EXPECT_FALSE(memory.wants_trim(200 * kMs, 800));
  EXPECT_TRUE(memory.wants_trim(300 * kMs, 800));
  memory.note_trimmed(800, 1000 * kMs, 0);
  for (const std::int64_t ms : {400, 500}) EXPECT_FALSE(memory.wants_trim(ms * kMs, 100));
}

TEST(MemoryPressure, RunningOutAgainSoonDoublesTheStayInLowMemoryMode) {
  MemoryPressure memory{1600};
  for (int time = 0; time < 4; ++time) memory.note_ran_out(kMs);
  EXPECT_EQ(memory.low_memory_stay_ns(), 8 * kMs);
  memory.note_ran_out(1000 * kMs);
  EXPECT_EQ(memory.low_memory_stay_ns(), 4 * kMs);
}

struct Beat {};
struct Timed {
  using Events = tw::Events<Beat>;
  explicit Timed(Context& /*ctx*/) {}
  static void on(Context& /*ctx*/, const Beat& /*event*/) {}
};

TEST(Handlers, TimeEveryLongEventAndSampleShortOnes) {
  detail::Population population;
  Model{population}.add<Timed>(1);
  MemoryBudget budget{UINT64_MAX};
  const LpTable lps{population, {1, {}}, budget};
  Handlers handlers{lps, {}};
  Event event{};
  event.type = detail::event_type<Beat>;
  Handler& handler = handlers.of(lps.record(0), event);

  struct Seen {
    int timed = 0;
    double work_ns = 0;
    std::int64_t expected_ns = 0;
  };
  constexpr int kEvents = 100'000;
  const auto run = [&](std::int64_t event_ns) {
    Seen seen;
    for (int i = 0; i < kEvents; ++i) {
      if (!handlers.times_next_call(handler)) continue;
      ++seen.timed;
      seen.expected_ns = handlers.begin_timing(handler, 0);
      seen.work_ns += handlers.learn(handler, 0, event_ns);
    }
    return seen;
  };
  const Seen long_events = run(10'000);
  EXPECT_EQ(long_events.timed, kEvents);
  EXPECT_EQ(long_events.expected_ns, 10'000);
  // Between the two thresholds, a handler stays as it was.
  EXPECT_EQ(run(1500).timed, kEvents);
  const Seen short_events = run(500);
  EXPECT_NEAR(short_events.timed, double{kEvents} / Handlers::kMeanSampleGap, 50);
  EXPECT_NEAR(short_events.work_ns / kEvents, 500, 25);
  EXPECT_NEAR(handlers.mean_event_ns(), 500, 25);
  EXPECT_LT(run(1500).timed, kEvents / 100);
}

TEST(PendingSet, IsPurgedOnceRevokedEventsFillItAndNotAgainUntilTheyDouble) {
  MemoryBudget budget{UINT64_MAX};
  Account account{budget};
  ChunkPool pool{budget};
  PendingSet pending{pool, account, 0};
  std::uint64_t serial = 0;
  const auto add = [&](int count, Kind kind) {
    for (int i = 0; i < count; ++i) pending.push({{1, 0, 0, Key::pack(++serial, kind)}, 0, 0, 0, 0, {}});
  };
  add(10'000, Kind::event);
  add(8000, Kind::anti_message);
  EXPECT_FALSE(pending.needs_purge());
  add(1000, Kind::anti_message);
  EXPECT_TRUE(pending.needs_purge());
  // None has its twin here.
  pending.purge(kNever);
  add(9000, Kind::anti_message);
  EXPECT_FALSE(pending.needs_purge());
}

TEST(StealingPolicy, WantsLongEventsThatLeaveThreadsIdleAndCanRunAtOnce) {
  StealingPolicy policy{4, 16};
  StealingPolicy::Progress sums;
  const auto after = [&](double event_ns, double busy_threads, double elapsed_ns = 1e8) {
    sums.now_ns += static_cast<std::int64_t>(elapsed_ns);
    sums.work_ns += static_cast<std::uint64_t>(busy_threads * elapsed_ns);
    sums.committed += static_cast<std::uint64_t>(busy_threads * elapsed_ns / event_ns);
    EXPECT_TRUE(policy.due(sums.now_ns, sums.committed));
    policy.consider(sums);
    return policy.stealing();
  };
  EXPECT_FALSE(after(5'000, 2));
  EXPECT_FALSE(after(50'000, 3.8));
  EXPECT_TRUE(after(50'000, 2));
  EXPECT_TRUE(after(15'000, 3.8));
  EXPECT_FALSE(after(5'000, 3));
  EXPECT_FALSE(after(50'000, 2)) << "it waits before it tries again";
  EXPECT_TRUE(after(50'000, 2, 2e8));
  EXPECT_FALSE(after(50'000, 0.9));
  EXPECT_FALSE(after(50'000, 2, 5e8)) << "and longer each time";
}

}  // namespace
}  // namespace tw::engine
