// One rank's whole run: construct, simulate, pause and go on, finish.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/balance/load_balancer.hpp"
#include "engine/job/collective.hpp"
#include "engine/run/exchange.hpp"
#include "engine/run/simulate.hpp"
#include "engine/snapshot/snapshots.hpp"
#include "engine/worker/thread_pool.hpp"

namespace tw::engine {

/// How hard to preempt, from the options and the interrupter's costs.
struct PreemptionPlan {
  nic::Escalation escalation;
  /// 0 for no ticks.
  std::int64_t tick_period_ns = 0;
};
PreemptionPlan plan_preemption(const Settings& settings, const preempt::Interrupter& interrupter);

/// All that must not race with events happens in a pause: a cut at which everything below GVT has committed, the
/// rest is rolled back, and nothing is in flight. There the ranks talk through collectives, move LPs, reclaim
/// memory, or end. rank.cpp has the cycle of runs and pauses, and ending.cpp the ways out of it.
class Rank {
 public:
  /// Involves no other rank. Throws InputError for a mode that cannot be had, and std::bad_alloc.
  Rank(const Job& job, nic::Clock& clock, ThreadPool& thread_pool, comm::Transport* transport,
       const PreemptionPlan& preemption);
  Rank(const Rank&) = delete;
  Rank& operator=(const Rank&) = delete;
  ~Rank();

  /// By every rank together.
  Result run();

  /// For tests: asks for a pause at every chance, and takes the blocks that `choose(groups)` gives.
  void force_migrations(std::function<Boundaries(std::uint32_t)> choose) { forced_migration_ = std::move(choose); }
  /// For tests: `unreleased_bytes` is set once this object has been destroyed.
  void audit_memory(std::int64_t& unreleased_bytes) { rank_state_.budget.audit(unreleased_bytes); }
  /// For tests.
  [[nodiscard]] const RankState& rank_state() const { return rank_state_; }

 private:
  /// `outcome` is for the results; a status of 0 also lets `finish` run.
  struct Ending {
    Outcome outcome;
    Error error;
  };

  // rank.cpp
  std::optional<Ending> begin();
  Ending simulate();
  void run_until_pause();
  void supervise();
  std::optional<Ending> use_pause();
  std::optional<Ending> reclaim_memory();
  std::optional<Ending> save();
  std::optional<Ending> settle();
  void migrate(const Boundaries& blocks);
  [[nodiscard]] ExecutionMode fastest_mode() const;
  [[nodiscard]] LoadBalancer::Observation observe() const;
  void each_worker(const std::function<void(Worker&)>& task);
  /// The least of what `task` gives, over all workers and ranks.
  std::optional<Halt> least_halt(const std::function<std::optional<Halt>(Worker&)>& task);

  // ending.cpp
  /// Runs constructors or `finish`. What comes before the first failure takes effect.
  std::optional<Ending> hold(const std::function<PhaseResult(Worker&)>& ceremony);
  Ending ending_for(const Halt& halt);
  Ending out_of_memory(const std::string& cause);
  Ending interruption();
  Ending natural_end();
  Result conclude(Ending ending);
  [[nodiscard]] EngineCounts own_counts();

  const Job& job_;
  ThreadPool& thread_pool_;
  RankState rank_state_;
  Exchange exchange_;
  std::vector<std::unique_ptr<Worker>> workers_;

  Snapshots snapshots_;
  std::int64_t saved_ns_ = 0;

  LoadBalancer load_sharing_;
  std::optional<Boundaries> planned_;
  std::function<Boundaries(std::uint32_t)> forced_migration_;
  std::uint64_t migrations_ = 0;

  std::int64_t start_ns_ = 0;
  std::int64_t resumed_ns_ = 0;
  std::int64_t paused_ns_ = 0;
  /// How long to stay frugal. It doubles each time that speculation soon runs out of memory again.
  std::int64_t frugal_ns_ = 0;
};

}  // namespace tw::engine
