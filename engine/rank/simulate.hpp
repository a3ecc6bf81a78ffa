// The engine's one entry: from a built model to its results.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "comm/cluster.hpp"
#include "engine/model/population.hpp"
#include "engine/output/statistics.hpp"
#include "engine/output/table_mark.hpp"
#include "engine/rank/profile.hpp"
#include "engine/run/settings.hpp"

namespace tw::engine {

/// Stream 0 is standard output; stream 1 + i is table i.
inline constexpr std::uint32_t kStandardOutput = 0;
inline constexpr std::uint32_t kTraceStream = UINT32_MAX;

/// Where committed output goes. Only rank 0's is called, from any thread but one at a time; `warn` alone may be
/// called on any rank and by several threads at once.
class Audience {
 public:
  virtual ~Audience() = default;
  /// Text in event order. This and `flush` throw std::runtime_error if it cannot be written; the run then ends
  /// with status 3.
  virtual void write(std::uint32_t stream, std::string_view text) = 0;
  virtual void flush() = 0;
  /// About ten times a second.
  virtual void progress(const ProgressReport& report) = 0;
  virtual void warn(std::string_view message) = 0;

  /// For a snapshot: puts all that was written on disk, and says how long each table is.
  virtual std::vector<TableMark> mark_tables() = 0;
  /// Before any text: makes each table what it was at its mark. Both throw std::runtime_error.
  virtual void continue_tables(const std::vector<TableMark>& marks) = 0;
};

/// Something that must be the same in a run that resumes a snapshot as in the run that saved it.
struct Fact {
  std::string what;
  std::string value;
  /// An option at its default, which a rebuilt program may have gained.
  bool may_be_new = false;
};

struct Job {
  const Settings& settings;
  const detail::Population& population;
  std::uint32_t counters;
  std::uint32_t tallies;
  std::uint32_t tables;
  /// Whether table rows go anywhere. If not, they are not even formatted.
  bool keep_rows;
  comm::Cluster& cluster;
  Audience& audience;
  /// The number of the signal that asks this rank to end (SIGINT, SIGTERM) or to save and end (SIGUSR1), or 0.
  const std::atomic<int>& signal;
  std::vector<Fact> identity = {};
};

enum class Outcome { end_time, drained, stopped, interrupted, failed };

/// This run's figures, summed over all workers and ranks.
struct EngineCounts {
  std::uint64_t processed = 0;
  std::uint64_t rollbacks = 0;
  /// Rollbacks that began by abandoning a running event.
  std::uint64_t preempted_rollbacks = 0;
  /// Sent events that a rollback took back.
  std::uint64_t revoked = 0;
  std::uint64_t peeks = 0;
  std::uint64_t peek_hits = 0;
  std::uint64_t ticks = 0;
  std::uint64_t ipis_sent = 0;
  std::uint64_t ipis_skipped = 0;
  std::uint64_t abandoned = 0;
  std::uint64_t suspended = 0;
  std::uint64_t resumed = 0;
  std::uint64_t faults_contained = 0;
  std::uint64_t checkpoint_bytes = 0;
  std::uint64_t pebs_missed_chunks = 0;
  std::uint64_t migrations = 0;
  std::uint64_t pages_moved = 0;
};

/// The same on every rank.
struct Result {
  Outcome outcome = Outcome::drained;
  /// The exit status, and where it is not 0, the one message that explains it.
  int status = 0;
  std::string message;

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
};

/// Called by every rank together. A mode that cannot be had on some rank gives status 2 on all.
Result simulate(const Job& job);

}  // namespace tw::engine
