#include "engine/balance/folding_policy.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace tw::engine {
namespace {

/// A quicker message is one that only a tenth are quicker than.
constexpr std::size_t kQuickerOneIn = 10;
constexpr double kMostOfTheWork = 0.7;

/// How many cores the committed work keeps busy, below which the run is folded: without slack, and with it.
constexpr double kBusyCoresToFold = 0.8;
constexpr double kBusyCoresToFoldWithSlack = 0.55;
/// Every run is slow at first, while pages are touched and the window opens. So the idleness must last, unless the
/// model has no slack, has been idle all along, and keeps under `kBusyCoresToFoldAtOnce` busy.
constexpr double kIdleToFoldNs = 4e8;
constexpr double kBusyCoresToFoldAtOnce = 0.45;
/// A move is undone if the rate of events fell below this share of what it was.
constexpr double kSlower = 0.9;
/// The model has changed if its slack or the length of its events has grown by this factor.
constexpr double kChanged = 3;
/// Unfolded, a run is hoped to take this many times its even share of the time, and no less than `kBestTimeRatio`.
constexpr double kParallelOverhead = 1.3;
constexpr double kBestTimeRatio = 0.25;
/// A trial, with the move that may undo it, takes at most this share of the run.
constexpr double kFoldingTrialShare = 0.05;
constexpr double kFirstTrialWaitNs = 1e9;
constexpr double kFoldingTrialBackoff = 4;

}  // namespace

double slack_of(const LoadSamples& samples, double event_ns) {
  if (samples.work.empty()) return 0;
  // A majority vote: if any LP does more than half of the work, this finds it.
  LpId candidate = 0;
  double lead_ns = 0;
  double total_ns = 0;
  for (const WorkSample& sample : samples.work) {
    total_ns += sample.ns;
    lead_ns += sample.lp == candidate ? sample.ns : -sample.ns;
    if (lead_ns < 0) candidate = sample.lp;
    lead_ns = std::abs(lead_ns);
  }
  double candidates_ns = 0;
  for (const WorkSample& sample : samples.work) candidates_ns += sample.lp == candidate ? sample.ns : 0;
  if (candidates_ns > kMostOfTheWork * total_ns) return 0;
  if (samples.messages.empty()) return std::numeric_limits<double>::infinity();

  std::vector<float> delays;
  for (const MessageSample& message : samples.messages) delays.push_back(message.delay);
  const auto quicker = delays.begin() + static_cast<std::ptrdiff_t>(delays.size() / kQuickerOneIn);
  std::ranges::nth_element(delays, quicker);
  const auto [first, last] = std::ranges::minmax(samples.work, {}, &WorkSample::time);
  const double share_of_work = *quicker == 0 ? 0 : std::min(1.0, *quicker / (last.time - first.time));
  const double events_a_message = static_cast<double>(samples.sending_events) / static_cast<double>(delays.size());
  return share_of_work * total_ns + std::max(1.0, events_a_message) * event_ns;
}

std::optional<MoveReason> FoldingPolicy::consider(const Survey& survey, const MoveCosts& costs, bool folded,
                                                  int ranks) {
  since_move_ns_ += survey.elapsed_ns;
  if (!folded) unfolded_ = survey;
  std::optional<MoveReason> move;
  if (!std::exchange(on_trial_, false)) {
    move = folded ? consider_unfolding(survey, costs, ranks) : consider_folding(survey, costs);
    on_trial_ = move.has_value();
  } else if (survey.rate() < kSlower * before_move_.rate() &&
             costs.repaid(survey.rate() / before_move_.rate(), before_move_.rate())) {
    move = MoveReason::trial_undone;
    trial_wait_ns_ = std::max(kFirstTrialWaitNs, kFoldingTrialBackoff * trial_wait_ns_);
  }
  if (move) {
    before_move_ = survey;
    since_move_ns_ = 0;
    idle_ns_ = 0;
  }
  return move;
}

std::optional<MoveReason> FoldingPolicy::consider_folding(const Survey& survey, const MoveCosts& costs) {
  const double busy_cores = survey.work_ns / survey.elapsed_ns;
  const bool has_slack = survey.slack_ns >= kLeastSlackNs;
  idle_ns_ = busy_cores < (has_slack ? kBusyCoresToFoldWithSlack : kBusyCoresToFold) ? idle_ns_ + survey.elapsed_ns : 0;
  const bool at_once = !has_slack && busy_cores < kBusyCoresToFoldAtOnce && idle_ns_ == since_move_ns_;
  if ((!at_once && idle_ns_ < kIdleToFoldNs) || since_move_ns_ < trial_wait_ns_) return std::nullopt;
  return costs.repaid(busy_cores, 1 / survey.event_ns()) ? std::optional{MoveReason::no_parallelism} : std::nullopt;
}

std::optional<MoveReason> FoldingPolicy::consider_unfolding(const Survey& survey, const MoveCosts& costs,
                                                            int ranks) const {
  if (survey.slack_ns < kLeastSlackNs) return std::nullopt;
  const bool changed =
      survey.slack_ns > kChanged * unfolded_.slack_ns || survey.event_ns() > kChanged * unfolded_.event_ns();
  // A replay goes through the part of the run for which it was folded, at the speed that it had there unfolded.
  const double replay_rate = unfolded_.rate();
  const double trial_ns = 2 * (costs.fixed_ns + costs.replayed_events / replay_rate);
  const bool trial_is_due =
      since_move_ns_ >= std::max({kFirstTrialWaitNs, trial_wait_ns_, trial_ns / kFoldingTrialShare});
  if (!changed && !trial_is_due) return std::nullopt;
  const double hoped_ratio = std::max(kParallelOverhead / ranks, kBestTimeRatio);
  return costs.repaid(hoped_ratio, replay_rate) ? std::optional{MoveReason::parallelism_appeared} : std::nullopt;
}

}  // namespace tw::engine
