#include "engine/state/method_chooser.hpp"

#include <algorithm>
#include <limits>

#include "engine/host/sizes.hpp"

namespace tw::engine {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
/// No processor copies or compares faster, and no kernel scans pages sooner.
constexpr double kPeakBytesPerNs = 64;
constexpr double kQuickestScanNs = 400;

}  // namespace

MethodChooser::MethodChooser(bool has_hooks, bool has_pages, std::size_t state_bytes)
    : has_hooks_(has_hooks), has_pages_(has_pages) {
  start_trials(state_bytes);
}

void MethodChooser::record(double cost_ns, std::size_t state_bytes) {
  if (settled_) {
    unamortised_ns_ -= kTrialShare * kSavesPerSample * cost_ns;
    slow_samples_ = cost_ns > kSlowFactor * second_best_ns_ ? slow_samples_ + 1 : 0;
    if (unamortised_ns_ <= 0 || slow_samples_ == kSlowSamplesBeforeTrials) start_trials(state_bytes);
    return;
  }
  unamortised_ns_ += cost_ns;
  trial_ns_.at(saves_ - 1) = static_cast<float>(cost_ns);
  if (saves_ < kTrialSaves) return;
  std::sort(trial_ns_.begin() + 1, trial_ns_.end());
  const double median_ns = trial_ns_[2];
  second_best_ns_ = std::min(second_best_ns_, std::max(best_ns_, median_ns));
  if (median_ns < best_ns_) {
    best_ns_ = median_ns;
    best_ = current_;
  }
  try_from(current_ + 1, state_bytes);
}

void MethodChooser::start_trials(std::size_t state_bytes) {
  settled_ = false;
  best_ns_ = second_best_ns_ = kNever;
  unamortised_ns_ = 0;
  slow_samples_ = 0;
  try_from(0, state_bytes);
}

void MethodChooser::try_from(std::size_t index, std::size_t state_bytes) {
  saves_ = 0;
  for (; index < kMethods.size(); ++index) {
    const double least_ns = least_cost_ns(kMethods[index], state_bytes);
    if (least_ns < best_ns_) {
      current_ = index;
      return;
    }
    second_best_ns_ = std::min(second_best_ns_, least_ns);
  }
  current_ = best_;
  settled_ = true;
  unamortised_ns_ *= kRoundCostFactor;
}

double MethodChooser::least_cost_ns(CheckpointMode method, std::size_t state_bytes) const {
  if (method == CheckpointMode::hooks) return has_hooks_ ? 0 : kNever;
  if (method == CheckpointMode::pages) return has_pages_ && state_bytes >= kOwnPagesBytes ? kQuickestScanNs : kNever;
  return static_cast<double>(state_bytes) / kPeakBytesPerNs;
}

}  // namespace tw::engine
