// Asks the kernel where each group's pages are, and its mail. It needs two NUMA nodes, as the QEMU guest has.
#include <gtest/gtest.h>
#include <numaif.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <functional>
#include <set>
#include <thread>
#include <vector>

#include "engine/host/node_pages.hpp"
#include "engine/run/control_pass.hpp"
#include "engine/worker/worker.hpp"
#include "tests/engine/null_sink.hpp"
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
    // Left to itself, the kernel then puts every page on this thread's node.
    cpu_set_t here{};
    CPU_SET(sched_getcpu(), &here);
    ASSERT_EQ(sched_setaffinity(0, sizeof here, &here), 0);
    unsigned node = 0;
    ASSERT_EQ(syscall(SYS_getcpu, nullptr, &node, nullptr), 0);
    own_node = static_cast<int>(node);
  }

  int own_node = 0;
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

TEST_P(Numa, WithoutADaemonOnlyNewPagesFollowTheirGroup) {
  settings.numa_daemons = 0;
  StateSpace space{settings, 1, budget};
  space.assign(0, 0);
  Group group{space, 0};
  space.assign(0, 1);
  group.allocate(200000);
  EXPECT_EQ(group.nodes(), (Nodes{0, 1}));
  EXPECT_EQ(space.pages_moved(), 0U);
}

TEST_P(Numa, SwitchedOffItLeavesPagesByTheirFirstWriter) {
  settings.numa = false;
  // Before Linux 6.7, tracking pages would unmap the large block, and the kernel would name no node for it.
  settings.checkpoint = CheckpointMode::full;
  StateSpace space{settings, 2, budget};
  for (const int group : {0, 1}) {
    space.assign(group, group);
    EXPECT_EQ(Group(space, group).nodes(), Nodes{own_node});
  }
}

struct Letter {
  std::array<std::byte, 200> bytes;
};

struct Writer {
  using Events = tw::Events<Letter>;
  explicit Writer(Context& ctx) { ctx.send(1 - ctx.self(), 1, Letter{}); }
  static void on(Context& /*ctx*/, const Letter& /*event*/) {}
};

int node_of(const void* address) {
  int node = -1;
  EXPECT_EQ(get_mempolicy(&node, nullptr, 0, const_cast<void*>(address), MPOL_F_NODE | MPOL_F_ADDR), 0);
  return node;
}

/// The nodes of the event and of the payload that worker `from`, on this thread, sends to the other worker.
Nodes nodes_of_mail(const Settings& settings, int from) {
  detail::Population population;
  Model{population}.add<Writer>(2);
  const auto cluster = comm::join_cluster();
  NullSink sink;
  const std::atomic<int> signal{0};
  const Job job{settings, population, 0, 0, 0, false, *cluster, sink, signal};
  nic::SteadyClock clock;
  RankState rank{job, clock, Placement{}};
  PauseCoordinator pauses{rank, 0, kFirstKey};
  const MemoryPressure memory{settings.memory_limit_bytes};
  OrderedWriter writer{sink};
  ProgressSeries series;
  OutputRelay output{rank, writer, series};
  ControlPass control{rank, pauses, memory, output, {}, {}};
  const preempt::FaultCapture capture;
  Seat seat{from, nullptr};
  Worker worker{from, rank, control.card(), seat, 0};
  worker.walker().construct(1, false);
  worker.prepare_to_run({});

  Nodes nodes;
  for (Chunk* chunk = rank.mailboxes[1 - from].take(); chunk != nullptr; chunk = chunk->next) {
    for (const Event& event : chunk->events()) nodes.insert({node_of(&event), node_of(payload_of(event).data())});
  }
  return nodes;
}

TEST_P(Numa, MailLiesOnItsReceiversNodeUnlessSwitchedOff) {
  EXPECT_EQ(nodes_of_mail(settings, own_node), Nodes{1 - own_node});
  settings.numa = false;
  EXPECT_EQ(nodes_of_mail(settings, own_node), Nodes{own_node});
}

INSTANTIATE_TEST_SUITE_P(Modes, Numa, testing::Values(CheckpointMode::full, CheckpointMode::automatic),
                         [](const auto& test) { return test.param == CheckpointMode::full ? "full" : "automatic"; });

}  // namespace
}  // namespace tw::engine::test
