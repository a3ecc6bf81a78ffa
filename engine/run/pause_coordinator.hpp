// Brings every worker of every rank to rest: for a snapshot, a move of LPs, a want of memory, or the end.
#pragma once

#include <atomic>
#include <optional>

#include "engine/gvt/round_summary.hpp"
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
};

/// A pause is a cut: everything below GVT has committed, the rest is rolled back, and nothing is in flight. Requests
/// ride on the GVT rounds, and every rank sees the same results of the same rounds, so all decide to pause in the same
/// one. Rounds then go on until the workers have stopped and the network has drained.
class PauseCoordinator {
 public:
  explicit PauseCoordinator(RankState& rank) : rank_(rank) {}

  // From any thread. The order is relaxed, except where it says otherwise: the rounds carry the agreement.

  void request(PauseReason reason) { requests_.fetch_or(reason, std::memory_order_relaxed); }
  /// Whether no pause has been decided.
  [[nodiscard]] bool running() const { return phase_.load(std::memory_order_relaxed) == Phase::running; }
  /// Acquire: the last round is over, and no later pass does anything.
  [[nodiscard]] bool paused() const { return phase_.load(std::memory_order_acquire) == Phase::paused; }

  // Within a pass of the control program.

  /// This rank's, with those that a signal or the memory limit implies.
  [[nodiscard]] std::uint16_t requests() const;
  /// With the summary of each round. Sets `result.pause` once a pause is decided, and returns whether it has begun.
  bool conclude_round(const RoundSummary& all, bool valid, GvtResult& result);

  // While paused.

  /// Whether any rank had asked for the pause for any of these reasons.
  [[nodiscard]] bool granted(std::uint16_t reasons) const { return (granted_ & reasons) != 0; }
  /// Before the workers prepare to run.
  void resume();

 private:
  enum class Phase { running, draining, paused };

  RankState& rank_;
  std::optional<Key> gvt_at_resume_;
  std::uint16_t granted_ = 0;
  alignas(64) std::atomic<Phase> phase_{Phase::paused};
  std::atomic<std::uint16_t> requests_{0};
};

}  // namespace tw::engine
