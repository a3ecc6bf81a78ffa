// What a run notes about its own course: how it advanced, where the time went, and who caused rollbacks.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <tw/types.hpp>
#include <vector>

#include "engine/job/checkpoint_mode.hpp"
#include "engine/job/load_series.hpp"
#include "engine/lp/placement.hpp"

namespace tw::engine {

/// This run's figures, summed over all workers and ranks.
struct EngineCounts {
  std::uint64_t processed = 0;
  /// Of those, the ones that were not logged.
  std::uint64_t bare = 0;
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
  /// Running events that were left for a message, by the step of the escalation that did it.
  std::uint64_t left_at_poll = 0;
  std::uint64_t left_at_tick = 0;
  std::uint64_t left_at_ipi = 0;
  std::uint64_t abandoned = 0;
  std::uint64_t suspended = 0;
  std::uint64_t resumed = 0;
  std::uint64_t faults_contained = 0;
  std::uint64_t checkpoint_bytes = 0;
  /// By the method that really found what to save, from `full` on.
  std::array<std::uint64_t, kCheckpointMethodNames.size()> checkpoints{};
  std::uint64_t pebs_missed_chunks = 0;
  std::uint64_t migrations = 0;
  /// How often a thread took over a worker that another had run.
  std::uint64_t steals = 0;
  std::uint64_t pages_moved = 0;
  /// Above 0 if any rank has placed its memory by NUMA node.
  std::uint64_t placed_by_node = 0;
  /// Under the last placement: the events committed, and the events sent to another worker of the rank and to another
  /// rank.
  std::uint64_t committed_as_placed = 0;
  std::uint64_t between_workers = 0;
  std::uint64_t between_ranks = 0;

  std::uint64_t& checkpoints_by(CheckpointMode method) { return checkpoints[static_cast<std::size_t>(method) - 1]; }
};

struct ProgressReport {
  double gvt;
  double wall_seconds;
  std::uint64_t committed;
  std::uint64_t processed;
};

/// Evenly spaced reports, however long the run: when it is full, every other one goes.
class ProgressSeries {
 public:
  static constexpr std::size_t kMostPoints = 256;

  void offer(const ProgressReport& report) {
    const ProgressReport last = points_.back();
    if (report.wall_seconds < last.wall_seconds + gap_seconds_) return;
    // A run that starts again stands still until it has caught up.
    points_.push_back({std::max(report.gvt, last.gvt), report.wall_seconds, std::max(report.committed, last.committed),
                       report.processed});
    if (points_.size() < kMostPoints) return;
    for (std::size_t i = 0; i < kMostPoints / 2; ++i) points_[i] = points_[2 * i];
    points_.resize(kMostPoints / 2);
    gap_seconds_ = points_.back().wall_seconds / (kMostPoints / 2.0);
  }
  /// The whole series of a run that began at virtual time `start`. GVT passes the last event as a run ends.
  [[nodiscard]] std::vector<ProgressReport> between(Time start, const ProgressReport& last) const {
    std::vector<ProgressReport> points = points_;
    for (ProgressReport& point : points) point.gvt = std::min(std::max(point.gvt, start), last.gvt);
    while (points.size() > 1 && points.back().wall_seconds >= last.wall_seconds) points.pop_back();
    points.push_back(last);
    return points;
  }

 private:
  std::vector<ProgressReport> points_{{}};
  double gap_seconds_ = 0.001;
};

/// Why a worker runs no event.
enum class HoldReason : std::uint8_t {
  /// It is as far ahead of GVT as optimism allows.
  window,
  /// A rank is near its memory limit, or this worker's log has its share.
  memory,
  /// Its rank's messages wait for flow-control credit.
  credit,
  /// Committed text waits for a slow disk or pipe.
  output,
  pause,
  no_events,
};
inline constexpr std::array kHoldReasonNames{"window", "memory", "credit", "output", "pause", "no_events"};

/// The time in which workers were not held back, and the part of it that went to handlers and was not undone.
struct RunningTime {
  std::int64_t all_ns = 0;
  std::int64_t useful_ns = 0;

  void add(const RunningTime& more) {
    all_ns += more.all_ns;
    useful_ns += more.useful_ns;
  }
};

/// For the rest of the run's wall time, the worker was asleep.
struct WorkerTime {
  std::int64_t busy_ns = 0;
  std::int64_t waiting_ns = 0;
  /// Parts of `busy_ns`, the second within the first. Short events are only sampled, so these are estimates.
  std::int64_t event_ns = 0;
  std::int64_t undone_ns = 0;
  /// Also within `busy_ns`: restoring large states and coasting forward.
  std::int64_t coasting_ns = 0;
  /// By HoldReason. A worker that is held back is waiting, or busy with its mail and with GVT; in a pause it is asleep.
  std::array<std::int64_t, kHoldReasonNames.size()> held_back_ns{};
  /// When it ran events.
  LoadSeries load = {};

  void merge(const WorkerTime& more) {
    for (const auto part : {&WorkerTime::busy_ns, &WorkerTime::waiting_ns, &WorkerTime::event_ns,
                            &WorkerTime::undone_ns, &WorkerTime::coasting_ns}) {
      this->*part += more.*part;
    }
    for (std::size_t reason = 0; reason < held_back_ns.size(); ++reason)
      held_back_ns[reason] += more.held_back_ns[reason];
    load.merge(more.load);
  }
  std::int64_t& held_back(HoldReason reason) { return held_back_ns[static_cast<std::size_t>(reason)]; }
  [[nodiscard]] std::int64_t held_back(HoldReason reason) const {
    return held_back_ns[static_cast<std::size_t>(reason)];
  }
};

struct RollbackCause {
  LpId lp = 0;
  std::uint64_t rollbacks = 0;
};

struct TimelineRecord {
  enum class Kind : std::uint16_t { event, suspension, abandon, rollback, full };

  std::int64_t start_ns;
  std::int64_t duration_ns;
  Time time;
  LpId lp;
  /// For a rollback, how many events it undid.
  std::uint32_t undone;
  /// Over all ranks.
  std::uint32_t worker;
  std::uint16_t event_type;
  Kind kind;
};

/// Shared equally among all workers.
inline constexpr std::size_t kMostTimelineRecords = 250'000;

/// How LPs came to other owners.
enum class MoveKind : std::uint8_t {
  /// They were constructed there, at the start.
  start,
  /// Groups moved between the workers of one rank.
  groups,
  /// They went through `serialize`.
  migration,
  /// The run so far was dropped, and made again.
  restart,
};

enum class MoveReason : std::uint8_t {
  uneven_load,
  crossing_messages,
  /// Trials within a rank.
  fewer_workers,
  more_workers,
  trial_undone,
  no_parallelism,
  ranks_outnumber_cores,
  parallelism_appeared,
  memory,
  stealing_began,
  stealing_ended,
};

struct Move {
  double wall_seconds;
  Time gvt;
  MoveKind kind;
  MoveReason reason;
  /// For `groups`, the rank, and its active workers afterwards. Otherwise 0, and the ranks that are awake afterwards.
  int rank;
  int active;
};

struct WindowFigures {
  /// The least recent delay of a message between workers, if any was measured.
  std::optional<Time> lookahead;
  std::uint64_t recoveries = 0;
  /// The time that was lost to them, and the time spent on taking recovery points.
  double lost_seconds = 0;
  double copying_seconds = 0;
};

struct Profile {
  std::vector<ProgressReport> progress;
  /// By rank, then worker.
  std::vector<WorkerTime> workers;
  /// The worst first.
  std::vector<RollbackCause> causes;
  /// Its times count from the first event.
  std::vector<TimelineRecord> timeline;
  /// In the order of time.
  std::vector<Move> moves;
  WindowFigures windows;
  /// At the end.
  int awake_ranks = 1;
  /// Empty unless `Settings::reports_placement`.
  IdsByWorker placement;
};

}  // namespace tw::engine
