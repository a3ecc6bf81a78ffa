// Carries LPs and their pending events from one placement to the next.
#pragma once

#include <vector>

#include "comm/group.hpp"
#include "engine/worker/worker_set.hpp"

namespace tw::engine {

/// What one worker has written for one other: some LPs, through their `serialize`, and the events that await them.
struct LpImage {
  /// The new owner, within its rank.
  int worker = 0;
  std::string events;
  std::string lps;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(worker, events, lps);
  }
};

// Both are called by every rank together, in a pause, and give the least halt of a `serialize` that failed.

/// Once every LP is up to date. `images` gets those of the LPs that `next` gives this rank.
std::optional<Halt> send_lps(const RankState& rank, WorkerSet& workers, const Placement& next,
                             std::vector<LpImage>& images);
/// Once the new owners have constructed their LPs.
std::optional<Halt> receive_lps(WorkerSet& workers, const std::vector<LpImage>& images);

}  // namespace tw::engine
