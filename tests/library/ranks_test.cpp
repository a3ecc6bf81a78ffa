// Runs from settings, under mpirun. MPI starts once in a process, so test_ranks.py runs each of these in a job of its
// own.
#include <gtest/gtest.h>
#include <mpi.h>

#include <thread>

#include "tests/library/relay.hpp"

namespace {

using namespace std::chrono_literals;
using relay::Race;

int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

tw::RunSettings on(std::any communicator) {
  return {.threads = 1, .options = {{"--load-sharing", "off"}}, .communicator = std::move(communicator)};
}

void expect_answer_of_one_process(const tw::RunResult& result, int ranks) {
  Race race;
  const tw::RunResult alone = race.run(on(MPI_COMM_SELF));
  EXPECT_EQ(result.digest, alone.digest) << result.message;
  EXPECT_EQ(result.text, alone.text);
  EXPECT_EQ(result["leg"].percentiles, alone["leg"].percentiles);
  EXPECT_EQ(result.rows(race.setup.log), alone.rows(race.setup.log));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, fmt::format("\"ranks\": {},", ranks), result.json);
}

TEST(OnRanks, TheEngineStartsMpiOnceForManyRuns) {
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "MPI is not running", Race{}.run(on(MPI_COMM_WORLD)).message);
  for (int again = 0; again < 2; ++again) {
    Race program;
    const std::array words{"relay", "--quiet", "--threads", "1"};
    EXPECT_EQ(program.sim.run(words.size(), words.data(), [&](tw::Model& model) { program.build(model); }), 0);
  }
  Race race;
  race.setup.fails_at = 1;
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "dropped the baton", race.run(on({})).message);
  race.setup.fails_at = -1;
  for (int again = 0; again < 10; ++again) expect_answer_of_one_process(race.run(on({})), 2);
  // With the defaults, too.
  expect_answer_of_one_process(race.run({}), 2);
}

// Under a TW_PEER_TIMEOUT of 3 s.
TEST(OnRanks, ARankMayTakeItsTimeBetweenRunsAndAfterThem) {
  for (int again = 0; again < 2; ++again) {
    expect_answer_of_one_process(Race{}.run(on({})), 2);
    if (world_rank() == 1) std::this_thread::sleep_for(5s);
  }
}

struct Count {
  int left;
};

struct Countdown {
  using Events = tw::Events<Count>;
  explicit Countdown(tw::Context& ctx) {
    if (ctx.self() == 0) ctx.schedule(1, Count{100});
  }
  static void on(tw::Context& ctx, const Count& count) {
    if (count.left > 0) ctx.send(1 - ctx.self(), 1, Count{count.left - 1});
  }
};

TEST(OnRanks, TwoHalvesRunDifferentModelsAtOnce) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  const int rank = world_rank();
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  // It would take any message of a run that used the caller's communicator.
  int received = -1;
  MPI_Request receive = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, half, &receive);

  // Neither half gets past its build function until the other is in its own.
  Race race;
  const tw::RunResult result = race.sim.run(on(half), [&](tw::Model& model) {
    MPI_Barrier(MPI_COMM_WORLD);
    race.sim.default_end_time(rank % 2 == 0 ? 20 : 1000);
    rank % 2 == 0 ? race.build(model) : static_cast<void>(model.add<Countdown>(2));
  });
  if (rank % 2 == 0) {
    expect_answer_of_one_process(result, 2);
  } else {
    EXPECT_EQ(result.outcome, tw::RunResult::Outcome::drained);
    EXPECT_EQ(result.end_time, 101);
  }

  MPI_Send(&rank, 1, MPI_INT, rank / 2, 0, half);
  MPI_Wait(&receive, MPI_STATUS_IGNORE);
  EXPECT_EQ(received, rank);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_get_errhandler(half, &handler);
  EXPECT_EQ(handler, MPI_ERRORS_ARE_FATAL);

  expect_answer_of_one_process(race.run(on({})), 4);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "MPI_COMM_NULL", race.run(on(MPI_COMM_NULL)).message);
  MPI_Comm_free(&half);
  MPI_Finalize();
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "MPI has been finalised", race.run({}).message);
}

TEST(OnRanks, MpiWithoutThreadsIsRefused) {
  MPI_Init(nullptr, nullptr);
  const tw::RunResult result = Race{}.run(on(MPI_COMM_WORLD));
  EXPECT_EQ(result.status, 2);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "MPI_THREAD_SERIALIZED", result.message);
  EXPECT_EQ(Race{}.run(on(MPI_COMM_SELF)).status, 0);
  MPI_Finalize();
}

}  // namespace
