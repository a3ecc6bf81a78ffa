// Brings the workers to rest: for a snapshot, a move of LPs, a want of memory, or the end.
#pragma once

#include <atomic>
#include <optional>

#include "engine/gvt/safe_time.hpp"
#include "engine/worker/rank_state.hpp"

namespace tw::engine {

/// Reasons to pause, other than the run's own end. Each is one bit of a set.
enum PauseReason : std::uint16_t {
  /// SIGINT, SIGTERM or SIGHUP, or output that cannot be written.
  kEndNow = 1,
  /// SIGUSR1.
  kSaveAndEnd = 2,
  /// A rank is over its memory limit.
  kReclaim = 4,
  // Each of these waits until GVT has advanced since the last pause, so that pauses cannot stop all progress.
  kSave = 8,
  kShareLoad = 16,
  kSpeculateAgain = 32,
  /// A rank has long been near its memory limit.
  kTrim = 64,
  /// For a survey, or a new placement.
  kPlace = 128,
  /// To begin or end safe windows, or to take a recovery point.
  kPlanWindows = 256,
  /// A safe window has proved wrong. It is granted at once, and alone.
  kRecover = 512,
  // Neither of these is a reason in itself. An urgent one has waited too long: in all, and for a window to close.
  kOverdue = 1024,
  kWindowOverdue = 2048,
};

/// A pause is a cut: everything below GVT has committed, the rest is rolled back, and nothing is in flight. Requests
/// ride on the GVT rounds, and every rank sees the same results of the same rounds, so all decide to pause in the same
/// one. Rounds then go on until the workers have stopped and the network has drained.
///
/// Bare events cannot be rolled back, so within a safe window a pause first lets the run go on past them all. If that
/// cannot be, the pause is for a recovery.
///
/// One rank can also pause alone. Between two rounds it stops taking part, which holds GVT where it is. Its workers may
/// then roll back to GVT, as they might for any straggler, while the other ranks run on.
class PauseCoordinator {
 public:
  /// No snapshot is granted until the ranks have committed `committed_to_save` events. Nor is any, or a new placement
  /// or the end, while GVT is below `replay_through`, which changes only in a pause.
  PauseCoordinator(RankState& rank, std::uint64_t committed_to_save, const Key& replay_through)
      : rank_(rank), committed_to_save_(committed_to_save), replay_through_(replay_through) {}

  // From any thread. The order is relaxed, except where it says otherwise: the rounds carry the agreement.

  void request(std::uint16_t reasons) { requests_.fetch_or(reasons, std::memory_order_relaxed); }
  void request_for_this_rank() { wanted_here_.store(true, std::memory_order_relaxed); }
  /// Whether no pause has been decided.
  [[nodiscard]] bool running() const { return phase_.load(std::memory_order_relaxed) == Phase::running; }
  /// From the progress thread, from time to time.
  void watch_urgent_requests(std::int64_t now_ns);
  /// Acquire: the last round is over, and no later pass does anything.
  [[nodiscard]] bool paused() const { return phase_.load(std::memory_order_acquire) == Phase::paused; }
  /// Acquire: pairs with the workers' count.
  [[nodiscard]] bool only_this_rank_has_paused() const {
    return phase_.load(std::memory_order_relaxed) == Phase::alone &&
           rank_.paused_workers.load(std::memory_order_acquire) == paused_workers_wanted_;
  }

  // Within a pass of the control program.

  /// This rank's, with those that a signal or the memory limit implies.
  [[nodiscard]] std::uint16_t requests() const;
  /// Whether the workers must get on to a pause, or have been told to stop.
  [[nodiscard]] bool pause_is_near() const { return !running() || window_is_closing_.load(std::memory_order_relaxed); }
  /// With the summary of each round. Sets `result.pause` once a pause is decided, and returns whether the rounds are
  /// over.
  bool conclude_round(const RoundSummary& all, bool valid, GvtResult& result);

  // While paused.

  /// The reasons for which any rank had asked for the pause.
  [[nodiscard]] std::uint16_t granted() const { return granted_; }
  /// Before the workers prepare to run. `safe_time` is empty unless they run within safe windows.
  void resume(const std::optional<SafeTime>& safe_time);

 private:
  enum class Phase { running, draining, paused, alone };

  [[nodiscard]] std::uint16_t grantable(const RoundSummary& all, const Key& gvt) const;
  /// Within a safe window: returns whether to pause now.
  bool advance_window(const RoundSummary& all, bool valid, GvtResult& result);

  RankState& rank_;
  std::uint64_t committed_to_save_;
  const Key& replay_through_;
  std::optional<SafeTime> safe_time_;
  /// The progress thread's.
  std::optional<std::int64_t> urgent_since_ns_;
  std::optional<std::int64_t> closing_since_ns_;
  int paused_workers_wanted_ = 0;
  /// The same on every rank, so a pause of one rank alone must leave it as it is.
  std::optional<Key> gvt_at_resume_;
  Key gvt_at_lone_pause_ = kFirstKey;
  std::uint16_t granted_ = 0;
  alignas(64) std::atomic<Phase> phase_{Phase::paused};
  std::atomic<std::uint16_t> requests_{0};
  std::atomic<bool> wanted_here_{false};
  std::atomic<bool> window_is_closing_{false};
};

}  // namespace tw::engine
