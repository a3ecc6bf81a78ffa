// The engine's one entry: from a built model to its results.
#pragma once

#include <cstdint>
#include <string>

#include "engine/job/branch.hpp"
#include "engine/job/job.hpp"
#include "engine/output/statistics.hpp"

namespace tw::engine {

enum class Outcome { end_time, drained, stopped, interrupted, failed };

/// The same on every rank.
struct Result {
  Outcome outcome = Outcome::drained;
  /// The exit status, and where it is not 0, the one message that explains it.
  int status = 0;
  std::string message;

  /// Whether this run wrote a snapshot; with `snapshot_at`, that one.
  bool saved = false;
  std::optional<Branch> branch;

  double end_time = 0;
  std::uint64_t digest = 0;
  /// With those committed before the snapshot that this run resumed, which are `committed_before`.
  std::uint64_t committed = 0;
  std::uint64_t committed_before = 0;
  Statistics statistics;

  /// From the first event to the last commit.
  double wall_seconds = 0;
  EngineCounts counts;
  std::uint64_t peak_rss_bytes = 0;
  /// "signal", "kmod" or "none".
  std::string interrupts;
  /// Only on rank 0.
  Profile profile;
  /// Only for this rank: why it may yet crash when it destroys its shared data, or nothing.
  std::string exit_hazard;
};

/// Called by every rank together. A mode that cannot be had on some rank gives status 2 on all.
Result simulate(const Job& job);

}  // namespace tw::engine
