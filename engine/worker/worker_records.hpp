// What the parts of one worker report to.
#pragma once

#include "engine/host/account.hpp"
#include "engine/lp/load_sampler.hpp"
#include "engine/output/committed_totals.hpp"
#include "engine/output/spool.hpp"
#include "engine/worker/rank_state.hpp"
#include "engine/worker/tracer.hpp"

namespace tw::engine {

/// The rank reads these in pauses, for the results and for snapshots.
struct WorkerRecords {
  WorkerRecords(RankState& rank, int worker)
      : account(rank.budget, &rank.payload_pools[static_cast<std::size_t>(worker)],
                rank.mail_pools_of(static_cast<std::size_t>(worker))),
        tracer(rank.job, rank.lps, rank.clock, worker, rank.workers),
        spool(rank.budget.most_output_bytes() / static_cast<std::size_t>(rank.workers)) {
    totals.statistics = Statistics{rank.job.counters, rank.job.tallies};
  }

  EngineCounts counts;
  LoadSampler sampler;
  CommittedTotals totals;
  Account account;
  Tracer tracer;
  /// For the output of constructors and `finish`, and of an event that writes too much to hold.
  Spool spool;
};

}  // namespace tw::engine
