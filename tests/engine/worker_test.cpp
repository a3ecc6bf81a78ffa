// One worker, stepped by hand through orders of arrival that are too rare to wait for.
#include "engine/worker/worker.hpp"

#include <gtest/gtest.h>

#include "engine/run/control_pass.hpp"
#include "tests/engine/null_sink.hpp"

namespace tw::engine {
namespace {

struct Last {};

struct Stopper {
  using Events = tw::Events<Last>;
  explicit Stopper(Context& /*ctx*/) {}
  static void on(Context& ctx, const Last& /*event*/) { ctx.stop(); }
};

TEST(Worker, GvtPassesAHaltWhoseRevokedTwinComesLast) {
  Settings settings;
  // So that no GVT round is made.
  settings.progress = Progress::dedicated;
  detail::Population population;
  Model{population}.add<Stopper>(1);
  const auto cluster = comm::join_cluster();
  test::NullSink sink;
  const std::atomic<int> signal{0};
  const Job job{settings, population, 0, 0, 0, false, *cluster, sink, signal};
  nic::SteadyClock clock;
  RankState rank_state{job, clock, Placement{}};
  rank_state.space.assign(0, 0);
  PauseCoordinator pauses{rank_state, 0, kFirstKey};
  const MemoryPressure memory{settings.memory_limit_bytes};
  OrderedWriter writer{sink};
  ProgressSeries series;
  OutputRelay output{rank_state, writer, series};
  ControlPass control{rank_state, pauses, memory, output, {}, {}};
  const preempt::FaultCapture capture;
  Seat seat{0, nullptr};
  Worker worker{0, rank_state, control.card(), seat, 0};
  worker.walker().construct(1, false);
  control.resume(ExecutionMode::optimistic);
  rank_state.gvt_result.post({.gvt = {0, 1, 7, Key::pack(0, Kind::event)}});
  worker.prepare_to_run({});

  const Key key{0, 1, 7, Key::pack(0, Kind::event)};
  Mailbox& mailbox = rank_state.mailboxes.front();
  const auto deliver = [&](Kind kind, std::uint32_t incarnation) {
    Batch batch;
    batch.add({key.as(kind), 0, incarnation, detail::event_type<Last>, 0, {}}, rank_state.pools.back());
    mailbox.push(batch);
  };
  // The sender has rolled back and sent again. Its first message is still on its way.
  deliver(Kind::anti_message, 0);
  deliver(Kind::event, 1);
  for (int step = 0; step < 10; ++step) worker.step();
  ASSERT_EQ(worker.records().counts.processed, 1U);

  deliver(Kind::event, 0);
  for (int step = 0; step < 10; ++step) worker.step();
  rank_state.scans.begin_scan();
  Mailbox::Sight sight;
  const LocalMinimum minimum = mailbox.scan(sight);
  EXPECT_EQ(minimum.halt, key);
  EXPECT_LT(key, minimum.floor);
  EXPECT_EQ(worker.records().counts.processed, 1U);
}

}  // namespace
}  // namespace tw::engine
