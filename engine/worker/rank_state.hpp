// What the workers and the control program of one rank share.
#pragma once

#include <atomic>
#include <deque>

#include "engine/job/job.hpp"
#include "engine/output/output_queue.hpp"
#include "engine/queue/mailbox.hpp"
#include "engine/worker/gvt_result.hpp"
#include "engine/worker/lp_table.hpp"
#include "nic-offload/clock.hpp"

namespace tw::engine {

/// How events are run until the next pause.
enum class ExecutionMode {
  /// Logged, so that they can be rolled back.
  optimistic,
  /// By the only worker of the only rank, so each is certain and nothing is logged.
  sequential,
  /// Only the event at GVT, unlogged: slow, but it needs no memory that a sequential run would not.
  low_memory,
};

struct RankState {
  RankState(const Job& its_job, nic::Clock& its_clock)
      : job(its_job),
        clock(its_clock),
        budget(job.settings.memory_limit_bytes),
        lps(job.population, ids_of_rank(job.population.size(), job.cluster.rank(), job.cluster.size()), job.settings,
            budget),
        mailboxes(static_cast<std::size_t>(job.settings.threads) + 1) {
    for (std::size_t i = 0; i < mailboxes.size(); ++i) pools.emplace_back(budget);
  }

  const Job& job;
  nic::Clock& clock;
  MemoryBudget budget;
  LpTable lps;
  /// One of each for every worker, then the control program's.
  std::deque<ChunkPool> pools;
  std::deque<Mailbox> mailboxes;
  OutputQueue output;
  SharedGvtResult gvt_result;

  // These change only during a pause.
  ExecutionMode mode = ExecutionMode::optimistic;
  /// The first so many workers run; the others sleep.
  int active_workers = 0;

  /// How many have obeyed the verdict to pause. Each adds itself with release, after its last send.
  alignas(64) std::atomic<int> paused_workers{0};
  /// Set before the verdict to pause is posted: even an event that cannot be undone is to be left.
  std::atomic<bool> ending_now{false};
};

}  // namespace tw::engine
