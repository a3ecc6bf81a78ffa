// What the workers and the control program of one rank share.
#pragma once

#include <atomic>
#include <deque>

#include "engine/job/job.hpp"
#include "engine/output/output_queue.hpp"
#include "engine/queue/mailbox.hpp"
#include "engine/rollback/history_table.hpp"
#include "engine/worker/execution_mode.hpp"
#include "engine/worker/gvt_result.hpp"
#include "nic-offload/clock.hpp"

namespace tw::engine {

struct RankState {
  RankState(const Job& its_job, nic::Clock& its_clock)
      : job(its_job),
        clock(its_clock),
        budget(job.settings.memory_limit_bytes),
        lps(job.population, {job.population.size(), job.cluster.rank(), job.cluster.size(), job.lp_positions}, budget),
        space(job.settings, lps.partition().groups(), budget),
        histories(lps, space, budget),
        mailboxes(static_cast<std::size_t>(job.settings.threads) + 1) {
    for (std::size_t i = 0; i < mailboxes.size(); ++i) pools.emplace_back(budget);
  }

  [[nodiscard]] const Partition& partition() const { return lps.partition(); }

  const Job& job;
  nic::Clock& clock;
  MemoryBudget budget;
  LpTable lps;
  StateSpace space;
  HistoryTable histories;
  /// Both have one for each worker, then the control program's. Its mailbox is the rank's outbox.
  std::deque<ChunkPool> pools;
  std::deque<Mailbox> mailboxes;
  OutputQueue output;
  SharedGvtResult gvt_result;

  /// How many workers have obeyed the order to pause. Each adds itself with release, after its last send.
  alignas(64) std::atomic<int> paused_workers{0};
  /// Set before the order to pause is posted: even an event that cannot be undone is to be left.
  std::atomic<bool> ending_now{false};
};

}  // namespace tw::engine
