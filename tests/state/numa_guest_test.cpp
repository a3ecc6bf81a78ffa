// Asks the kernel where each group's pages are. It needs two NUMA nodes, as the QEMU guest has.
#include <gtest/gtest.h>
#include <numaif.h>

#include <chrono>
#include <cstring>
#include <functional>
#include <set>
#include <thread>
#include <vector>

#include "engine/host/node_pages.hpp"
#include "tests/state/fixture.hpp"

namespace tw::engine::test {
namespace {

using Nodes = std::set<int>;
constexpr std::uint32_t kGroups = 6;

/// A fixed block, small blocks, a large one, and a checkpoint of them all.
class Group {
 public:
  Group(StateSpace& space, std::uint32_t group) : lp_(space, group, 64), ranges_{lp_.fixed} {
    for (const std::size_t bytes : {100, 5000, 300000}) allocate(bytes);
    EXPECT_TRUE(lp_.memory->save());
  }

  void allocate(std::size_t bytes) {
    ranges_.emplace_back(static_cast<std::byte*>(std::memset(lp_.memory->allocate(bytes), 1, bytes)), bytes);
  }

  [[nodiscard]] Nodes nodes() const {
    std::vector<void*> pages;
    for (const ByteRange range : ranges_) {
      for (std::byte* page = align_down(range.data(), kPageBytes); page <= &range.back(); page += kPageBytes) {
        pages.push_back(page);
      }
    }
    std::vector<int> status(pages.size());
    EXPECT_EQ(move_pages(0, pages.size(), pages.data(), nullptr, status.data(), 0), 0);
    return {status.begin(), status.end()};
  }

  [[nodiscard]] bool rolls_back() {
    ranges_[3][200000] = std::byte{9};
    lp_.memory->restore_newest();
    return ranges_[3][200000] == std::byte{1};
  }

 private:
  Lp lp_;
  std::vector<ByteRange> ranges_;
};

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{120};
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
  return true;
}

class Numa : public testing::TestWithParam<CheckpointMode> {
 protected:
  void SetUp() override {
    settings.threads = 2;
    settings.worker_nodes = {0, 1};
    settings.numa_daemons = 2;
    settings.numa_period_seconds = 0.01;
    if (!can_place_on(settings.worker_nodes)) GTEST_SKIP() << "this machine has one NUMA node, or forbids move_pages";
  }

  Settings settings = settings_for(GetParam());
  MemoryBudget budget{128 * kMiB};
};

TEST_P(Numa, PagesFollowTheirGroup) {
  StateSpace space{settings, kGroups, budget};
  std::vector<Group> groups;
  for (std::uint32_t group = 0; group < kGroups; ++group) {
    space.assign(group, static_cast<int>(group % 2));
    groups.emplace_back(space, group);
  }
  for (std::uint32_t group = 0; group < kGroups; ++group)
    EXPECT_EQ(groups[group].nodes(), Nodes{static_cast<int>(group % 2)});
  EXPECT_EQ(space.pages_moved(), 0U);

  space.assign(0, 1);
  space.assign(1, 0);
  // Twice the state, since its checkpoint moves too.
  EXPECT_TRUE(eventually([&] { return space.pages_moved() >= 2 * (2 * 300000 / kPageBytes); })) << space.pages_moved();
  const std::vector<int> homes{1, 0, 0, 1, 0, 1};
  for (std::uint32_t group = 0; group < kGroups; ++group) {
    SCOPED_TRACE(group);
    EXPECT_TRUE(eventually([&] { return groups[group].nodes() == Nodes{homes[group]}; }));
    EXPECT_TRUE(groups[group].rolls_back());
    groups[group].allocate(200000);
    EXPECT_EQ(groups[group].nodes(), Nodes{homes[group]});
  }
}

TEST_P(Numa, FreedPagesAreNotReusedOnTheWrongNode) {
  StateSpace space{settings, 2, budget};
  space.assign(0, 0);
  space.assign(1, 1);
  for (const int group : {0, 1, 0, 1}) EXPECT_EQ(Group(space, group).nodes(), Nodes{group});
}

INSTANTIATE_TEST_SUITE_P(Modes, Numa, testing::Values(CheckpointMode::full, CheckpointMode::automatic),
                         [](const auto& test) { return test.param == CheckpointMode::full ? "full" : "automatic"; });

}  // namespace
}  // namespace tw::engine::test
