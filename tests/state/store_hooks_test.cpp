// The compiler's hooks, the call thunks and the rules for library calls, against a comparison of the whole state.
#include <gtest/gtest.h>

#include <random>

#include "engine/state/shadow.hpp"
#include "tests/state/application.hpp"
#include "tests/state/fixture.hpp"
#include "tests/state/hooked_code.hpp"

namespace tw::engine::test {

void plain_store(std::uint64_t* where, std::uint64_t value) { *where = value; }

namespace {

class StoreHooks : public testing::TestWithParam<Workload> {};

TEST_P(StoreHooks, LoseNoStore) {
  const Workload workload = GetParam();
  MemoryBudget budget{256 * kMiB};
  StateSpace space{settings_for(CheckpointMode::hooks), 1, budget};
  Lp lp{space, 0, 32};
  Application application{*lp.memory};
  void* state = nullptr;
  ASSERT_EQ(application.run([&] { state = workload.make(); }), "");
  ASSERT_TRUE(lp.memory->save());
  std::mt19937_64 random{1};
  for (int step = 0; step < (workload.followed ? 30000 : 100); ++step) {
    const std::uint64_t draw = random();
    lp.memory->enter();
    Shadow& shadow = *store_sink;
    // The linker has chosen hooked copies of some templates that this file uses too.
    store_sink = nullptr;
    const std::string failure = application.run([&] {
      store_sink = &shadow;
      workload.step(state, draw);
      store_sink = nullptr;
    });
    lp.memory->leave();
    ASSERT_EQ(failure, "");
    ASSERT_EQ(shadow.lost_track(), !workload.followed) << "step " << step;
    ASSERT_TRUE(lp.memory->save());
    shadow.lose_track();
    ASSERT_EQ(lp.memory->save(), 0U) << "step " << step << " changed a chunk unseen";
    lp.memory->drop_oldest();
    lp.memory->drop_oldest();
  }
}

INSTANTIATE_TEST_SUITE_P(Workloads, StoreHooks, testing::ValuesIn(workloads().begin(), workloads().end()),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace tw::engine::test
