// What lasts from one placement of a run to the next.
#pragma once

#include "engine/balance/placer.hpp"
#include "engine/output/ordered_writer.hpp"
#include "engine/run/window_policy.hpp"
#include "engine/snapshot/lp_images.hpp"
#include "engine/snapshot/snapshots.hpp"

namespace tw::engine {

class SharedDataMonitor;

/// A Rank lives for one placement. When LPs change ranks it is destroyed, and the next one finds this.
struct Carryover {
  Carryover(const Job& job, nic::Clock& clock, ThreadPool& threads)
      : placer(job, clock, threads), snapshots(job), writer(job.sink) {}

  Placer placer;
  WindowPolicy windows;
  Snapshots snapshots;
  OrderedWriter writer;
  ProgressSeries series;
  /// Null where several ranks share a process, as in tests.
  SharedDataMonitor* monitor = nullptr;

  /// Whether this rank's first constructors may be run again for a recovery.
  bool may_start_again = false;
  /// Text may have been written up to here before a recovery, so the run is not saved or ended below it.
  Key replay_through = kFirstKey;

  /// How the run came to the present placement. Empty for the first.
  std::optional<MoveKind> arrival;
  /// After a migration: this rank's new LPs, and on rank 0 what all had committed.
  std::vector<LpImage> images;
  CommittedTotals migrated;
  /// What this rank had committed in the abandoned pilot that came furthest, and that pilot's events over all ranks.
  /// Their text has been written, so until they have been run again, the pilot's are the results so far.
  CommittedTotals pilot;
  std::uint64_t pilot_events = 0;

  /// This rank's figures under the earlier placements, and its moves so far.
  EngineCounts counts;
  Profile profile;

  /// When the first event ran, or 0 before that; when the workers last paused; and when a snapshot was last saved.
  std::int64_t start_ns = 0;
  std::int64_t paused_ns = 0;
  std::int64_t saved_ns = 0;
};

}  // namespace tw::engine
