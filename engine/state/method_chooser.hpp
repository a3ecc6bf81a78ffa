// How `--checkpoint auto` picks a method for one LP.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "engine/job/checkpoint_mode.hpp"

namespace tw::engine {

/// Tries each method for a few checkpoints and keeps the cheapest. It tries again when that one has become dearer, and
/// otherwise seldom enough that trials take a few percent of the time.
class MethodChooser {
 public:
  MethodChooser(bool has_hooks, bool has_pages, std::size_t state_bytes);

  /// For the next checkpoint.
  [[nodiscard]] CheckpointMode method() const { return kMethods[current_]; }
  [[nodiscard]] bool is_settled() const { return settled_; }
  /// Counts a checkpoint, and says whether to time it and call `record`.
  bool wants_cost() { return ++saves_ % kSavesPerSample == 0 || !settled_; }
  void record(double cost_ns, std::size_t state_bytes);

 private:
  /// Those whose cost grows least with the state come first, so that a large one may never have to try the others.
  static constexpr std::array kMethods{CheckpointMode::hooks, CheckpointMode::pages, CheckpointMode::diff,
                                       CheckpointMode::full};
  /// Prime, so as not to beat with a model's own period.
  static constexpr std::uint32_t kSavesPerSample = 7;
  /// The first pays for the change of method, and the others give a median.
  static constexpr std::uint32_t kTrialSaves = 4;

  void start_trials(std::size_t state_bytes);
  void try_from(std::size_t index, std::size_t state_bytes);
  [[nodiscard]] double least_cost_ns(CheckpointMode method, std::size_t state_bytes) const;

  bool has_hooks_;
  bool has_pages_;
  bool settled_ = false;
  std::uint8_t current_ = 0;
  std::uint8_t best_ = 0;
  /// Successive samples at which the method in use was too dear.
  std::uint8_t dear_samples_ = 0;
  std::uint32_t saves_ = 0;
  std::array<float, kTrialSaves> trial_ns_{};
  double best_ns_ = 0;
  /// What the next best method cost, or at least would.
  double rival_ns_ = 0;
  /// What the trials cost, less a share of all that has been spent since.
  double debt_ns_ = 0;
};

}  // namespace tw::engine
