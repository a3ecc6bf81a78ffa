// Decides on how many ranks a run is made.
#pragma once

#include <cstdint>
#include <optional>

#include "engine/job/profile.hpp"
#include "engine/lp/load_sampler.hpp"

namespace tw::engine {

/// What all ranks together did since the last survey.
struct Survey {
  double elapsed_ns = 0;
  double committed = 0;
  /// The time that the committed events would take on one core.
  double work_ns = 0;
  /// See `slack_of`.
  double slack_ns = 0;

  [[nodiscard]] double rate() const { return committed / elapsed_ns; }
  [[nodiscard]] double event_ns() const { return work_ns / committed; }
};

/// How much work the model does, all over, while one of its quicker messages is on its way, plus what it does between
/// one message and the next. Ranks can run side by side only if that is more than it takes them to hear from each
/// other. It is 0 where one LP does most of the work, and infinite where no LP sends to another.
double slack_of(const LoadSamples& samples, double event_ns);

/// What it would cost to place the LPs afresh, and what is at stake.
struct MoveCosts {
  /// For the constructors, and for carrying LPs between ranks.
  double fixed_ns = 0;
  /// The events that would have to be run again.
  double replayed_events = 0;
  /// The rest of the run, at its present speed.
  double remaining_ns = 0;

  /// `time_ratio` is the time that the run would take afterwards as a share of now, and `replay_rate` is in events a
  /// nanosecond.
  [[nodiscard]] bool repaid(double time_ratio, double replay_rate) const {
    return (1 - time_ratio) * remaining_ns > fixed_ns + replayed_events / replay_rate;
  }
};

/// Input: each Survey, and the costs of a move.
/// Output: whether to fold the run onto one rank, or to unfold it.
/// Law: fold if the committed work would not keep one core busy. Where the model has slack, that may be a passing
/// disturbance, so it must be far from busy, and for long. Unfold if the model has slack, and either had much less
/// when it was folded or a trial is due. The next survey undoes a move that made the run slower, and each move undone
/// makes the next trial wait longer. No move is made unless the rest of the run repays it.
class FoldingPolicy {
 public:
  /// A model with less slack than this is taken to have no parallelism.
  static constexpr double kLeastSlackNs = 4'000;

  /// `ranks` is how many the run has when it is not folded. The caller must fold for `no_parallelism`, unfold for
  /// `parallelism_appeared`, and go back for `trial_undone`.
  std::optional<MoveReason> consider(const Survey& survey, const MoveCosts& costs, bool folded, int ranks);

 private:
  std::optional<MoveReason> consider_folding(const Survey& survey, const MoveCosts& costs);
  std::optional<MoveReason> consider_unfolding(const Survey& survey, const MoveCosts& costs, int ranks) const;

  /// The survey that led to the last move, and whether that move has yet to be judged.
  Survey before_move_;
  bool on_trial_ = false;
  /// The last survey of the run on all its ranks.
  Survey unfolded_;
  double idle_ns_ = 0;
  double since_move_ns_ = 0;
  double trial_wait_ns_ = 0;
};

}  // namespace tw::engine
