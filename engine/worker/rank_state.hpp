// What the workers and the control program of one rank share.
#pragma once

#include <atomic>
#include <deque>

#include "engine/host/payload_pool.hpp"
#include "engine/job/job.hpp"
#include "engine/output/output_queue.hpp"
#include "engine/queue/mailbox.hpp"
#include "engine/rollback/history_table.hpp"
#include "engine/worker/execution_mode.hpp"
#include "engine/worker/gvt_result.hpp"
#include "nic-offload/clock.hpp"

namespace tw::engine {

struct RankState {
  RankState(const Job& its_job, nic::Clock& its_clock, const Placement& placement)
      : RankState(its_job, its_clock,
                  Partition{its_job.population.size(),
                            {its_job.cluster.rank(), its_job.cluster.size(), its_job.settings.threads},
                            placement,
                            its_job.population.hinted_groups()}) {}
  RankState(const Job& its_job, nic::Clock& its_clock, Partition its_partition)
      : job(its_job),
        clock(its_clock),
        shares_cores(job.settings.oversubscribed && !job.settings.host.sleep_frees_cores(its_partition.awake_ranks())),
        budget(job.settings.host.memory_limit_bytes(job.settings.memory_limit_bytes, its_partition.awake_ranks())),
        payload_pools(make_pools<PayloadPool>()),
        lps(job.population, std::move(its_partition), budget),
        space(job.settings, lps.partition().groups(), budget),
        histories(lps, space, budget),
        pools(make_pools<ChunkPool>()),
        mailboxes(pools.size()) {}

  [[nodiscard]] const Partition& partition() const { return lps.partition(); }

  [[nodiscard]] bool others_are_awake() const { return partition().awake_ranks().size() > 1; }

  const Job& job;
  nic::Clock& clock;
  /// Whether the workers of the ranks that are awake outnumber the cores, so that none may spin.
  const bool shares_cores;
  MemoryBudget budget;
  /// This, `pools` and `mailboxes` have one for each worker, then the control program's.
  std::deque<PayloadPool> payload_pools;
  LpTable lps;
  StateSpace space;
  HistoryTable histories;
  std::deque<ChunkPool> pools;
  /// The control program's is the rank's outbox.
  std::deque<Mailbox> mailboxes;
  OutputQueue output;
  SharedGvtResult gvt_result;

  /// How many workers have obeyed the order to pause. Each adds itself with release, after its last send.
  alignas(64) std::atomic<int> paused_workers{0};
  /// Set before the order to pause is posted: even an event that cannot be undone is to be left.
  std::atomic<bool> ending_now{false};
  /// A message has come for a time that a bare event has passed. Relaxed: the rounds carry the request.
  std::atomic<bool> needs_recovery{false};

 private:
  template <class Pool>
  std::deque<Pool> make_pools() {
    std::deque<Pool> made;
    for (int i = 0; i <= job.settings.threads; ++i) made.emplace_back(budget);
    return made;
  }
};

}  // namespace tw::engine
