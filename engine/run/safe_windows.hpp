// Carries out the WindowPolicy: takes recovery points, and returns to them.
#pragma once

#include "engine/run/carryover.hpp"
#include "engine/run/sleeping_ranks.hpp"

namespace tw::engine {

/// Used by the progress thread alone. All but `wants_pause` is called in a pause, by every rank together.
class SafeWindows {
 public:
  /// What has happened on this rank since the windows were last planned.
  struct Stretch {
    /// False until events have run under this placement.
    bool has_run = false;
    bool lps_moved = false;
  };

  SafeWindows(RankState& rank, Carryover& carryover, WorkerSet& workers, GvtEngine& gvt);

  /// Before the first event under a placement.
  void begin(std::int64_t construct_ns);
  /// From time to time while the workers run.
  [[nodiscard]] bool wants_pause(std::int64_t now_ns);

  /// In place of `plan`: no window is used until the next pause.
  void close();
  /// The same, where one worker runs alone, so that what was learned of the others no longer holds.
  void suspend();
  /// Decides how events run until the next pause, and takes a recovery point if one is due. `coast_forward` is called
  /// before any event runs bare that follows logged ones, and gives false if it failed.
  void plan(const PauseFacts& pause, const Stretch& last, const std::function<bool()>& coast_forward);
  [[nodiscard]] const WindowPlan& current() const { return plan_; }
  /// Whoever drops the LPs' checkpoints drops the copy with them.
  void note_checkpoints_dropped() { has_copy_ = false; }

  /// Returns to the last copy, and drops the text that has not been written. Gives false if there is no copy, and the
  /// run must start again.
  [[nodiscard]] bool recover(const PauseFacts& pause);

 private:
  struct Report;

  Report report(bool has_run);
  void drop_copy();
  void copy(std::uint64_t bytes);

  RankState& rank_;
  Carryover& carryover_;
  WindowPolicy& policy_;
  WorkerSet& workers_;
  GvtEngine& gvt_;
  bool allowed_;
  bool is_rank_0_;
  std::int64_t construct_ns_ = 0;

  WindowPlan plan_;
  bool has_copy_ = false;
  /// What the budget grew by for the copy.
  std::uint64_t copy_bytes_ = 0;
  /// The workers of all ranks, as of the last pause.
  int active_workers_ = 1;
  /// This rank's sums at the last pause.
  WorkerTime reported_;
};

}  // namespace tw::engine
