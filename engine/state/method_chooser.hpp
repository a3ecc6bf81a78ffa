// How `--checkpoint auto` picks a method for one LP.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "engine/job/checkpoint_mode.hpp"

namespace tw::engine {

/// Input: the measured cost of checkpoints, and the size of the state.
/// Output: the method for the next checkpoint.
/// Law: a round of trials runs each method for kTrialSaves checkpoints, skipping any whose least possible cost cannot
/// win, and keeps the one with the lowest median. After that, one checkpoint in kSavesPerSample is timed. A new round
/// starts when kSlowSamplesBeforeTrials samples in a row cost more than kSlowFactor times the second best method, or
/// when the last round's cost has fallen to kTrialShare of the cost of the checkpoints since.
class MethodChooser {
 public:
  MethodChooser(bool has_hooks, bool has_pages, std::size_t state_bytes);

  [[nodiscard]] CheckpointMode method() const { return kMethods[current_]; }
  [[nodiscard]] bool is_settled() const { return settled_; }
  /// Counts a checkpoint, and says whether to time it and call `record`.
  bool wants_cost() { return ++saves_ % kSavesPerSample == 0 || !settled_; }
  void record(double cost_ns, std::size_t state_bytes);

 private:
  /// Those whose cost grows least with the state come first, so that a large one may never have to try the others.
  static constexpr std::array kMethods{CheckpointMode::hooks, CheckpointMode::pages, CheckpointMode::diff,
                                       CheckpointMode::full};
  /// Prime, so that the samples do not fall in step with a model's own period.
  static constexpr std::uint32_t kSavesPerSample = 7;
  /// The first checkpoint of a trial pays for the change of method, and the others give a median.
  static constexpr std::uint32_t kTrialSaves = 4;
  static constexpr double kTrialShare = 0.02;
  static constexpr double kSlowFactor = 1.5;
  static constexpr int kSlowSamplesBeforeTrials = 4;
  /// Changing back to the best method costs about as much as the trials did.
  static constexpr double kRoundCostFactor = 2;

  void start_trials(std::size_t state_bytes);
  void try_from(std::size_t index, std::size_t state_bytes);
  [[nodiscard]] double least_cost_ns(CheckpointMode method, std::size_t state_bytes) const;

  bool has_hooks_;
  bool has_pages_;
  bool settled_ = false;
  std::uint8_t current_ = 0;
  std::uint8_t best_ = 0;
  /// Successive samples at which the method in use was slow.
  std::uint8_t slow_samples_ = 0;
  std::uint32_t saves_ = 0;
  std::array<float, kTrialSaves> trial_ns_{};
  double best_ns_ = 0;
  /// What the next best method cost, or at least would.
  double second_best_ns_ = 0;
  /// What the last round cost, less kTrialShare of what the checkpoints have cost since.
  double unamortised_ns_ = 0;
};

}  // namespace tw::engine
