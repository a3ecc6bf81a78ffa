// What the workers of one rank take from each other for each event, as their number grows and each one's work does not.
#include <cmath>

#include "tests/scale/cache_lines.hpp"
#include "tests/simulated/scenario.hpp"

namespace tw::scale {
namespace {

using simulated::Tick;

struct Workload {
  const char* name;
  Time lookahead;
  std::int64_t event_ns;
  LpId lps_each;
  int events_per_lp;
  /// The events that each worker commits before any is counted, and then while they are.
  std::uint64_t counted_events_each;
  /// Whether neighbouring LPs belong to different workers, as they may after a move.
  bool interleaved = false;
};

struct PerEvent {
  double shared_writes;
  double falsely_shared_writes;
  double lock_acquisitions;
};

class Workers : public simulated::Scenario {
 protected:
  /// PHOLD, in which a quarter of the events go to any LP.
  PerEvent count(const Workload& load, int workers) {
    settings_.threads = workers;
    const auto all = static_cast<std::uint64_t>(workers);
    settings_.end_time = 2.2 * (1 + load.lookahead) * static_cast<double>(load.counted_events_each) /
                         (load.lps_each * load.events_per_lp);
    machine_.most_turns = UINT64_MAX;
    machine_.costs.idle_ns = 500;

    std::uint64_t first = 0;
    bool opened = false;
    std::optional<PerEvent> counted;
    probes_.before_run = [&](int /*index*/, engine::Rank& rank) {
      watch_cache_lines(30);
      // Logging costs no virtual time here, so the engine would see no reason for a window.
      opened = false;
      rank.carryover().windows.follow({[&] { return load.lookahead > 0 && !std::exchange(opened, true); },
                                       [&] { return engine::WindowPlan{0.9 * load.lookahead}; },
                                       {}});
      if (load.interleaved) rank.force_migrations(std::bind_front(interleave, workers), 1);
    };
    probes_.after_step = [&](int /*index*/, const engine::Rank& rank) {
      const std::uint64_t committed = rank.committed();
      if (first == 0 && committed >= all * load.counted_events_each) {
        first = committed;
        start_counting();
      } else if (!counted && committed >= 2 * all * load.counted_events_each) {
        EXPECT_EQ(rank.mode() == engine::ExecutionMode::safe_window, load.lookahead > 0) << load.name;
        const Sharing sharing = stop_counting();
        const auto each = [&](std::uint64_t count) {
          return static_cast<double>(count) / static_cast<double>(committed - first);
        };
        counted = {each(sharing.shared_writes), each(sharing.falsely_shared_writes), each(sharing.lock_acquisitions)};
      }
    };
    const auto send = [&](Context& ctx) {
      const auto to = ctx.random().chance(0.25) ? static_cast<LpId>(ctx.random().below(ctx.lp_count())) : ctx.self();
      ctx.send(to, load.lookahead + ctx.random().exponential(1), Tick{});
    };
    run(load.lps_each * static_cast<LpId>(workers), {[&](Context& ctx) {
                                                       for (int i = 0; i < load.events_per_lp; ++i) send(ctx);
                                                     },
                                                     [&](Context& ctx) {
                                                       simulated::charge(load.event_ns);
                                                       send(ctx);
                                                     }});
    fmt::print("{:>12}, {:3} workers: {:.4f} shared writes, {:.4f} of them false, and {:.4f} locks an event\n",
               load.name, workers, counted.value().shared_writes, counted->falsely_shared_writes,
               counted->lock_acquisitions);
    return *counted;
  }

  void expect_logarithmic_growth(int workers) {
    for (const Workload& load :
         {Workload{"bare", 0.25, 400, 512, 16, 16'000}, Workload{"logged", 0, 100, 512, 16, 16'000},
          Workload{"interleaved", 0, 3'000, 32, 16, 1'500, true}}) {
      const PerEvent two = count(load, 2);
      const PerEvent many = count(load, workers);
      EXPECT_GT(two.shared_writes, 0.1) << "an event that crosses must be seen";
      EXPECT_LE(many.shared_writes, std::log2(workers) * two.shared_writes) << load.name;
      EXPECT_LE(many.lock_acquisitions, std::log2(workers) * two.lock_acquisitions) << load.name;
      for (const PerEvent& each : {two, many}) EXPECT_LT(each.falsely_shared_writes, 0.02) << load.name;
    }
  }

 private:
  static engine::Assignment interleave(int workers, std::uint32_t groups) {
    engine::Assignment assignment{{}, workers};
    for (std::uint32_t group = 0; group < groups; ++group)
      assignment.worker_of_group.push_back(static_cast<std::uint16_t>(group % static_cast<std::uint32_t>(workers)));
    return assignment;
  }
};

TEST_F(Workers, Sixteen) { expect_logarithmic_growth(16); }
TEST_F(Workers, Slow128) { expect_logarithmic_growth(128); }

}  // namespace
}  // namespace tw::scale
