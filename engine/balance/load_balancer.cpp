#include "engine/balance/load_balancer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace tw::engine {
namespace {

constexpr std::int64_t kFirstPeriodNs = 6'000'000;
constexpr std::int64_t kLongestPeriodNs = 250'000'000;
/// Between those two, a period is this part of the run so far.
constexpr std::int64_t kPeriodsSoFar = 8;
constexpr std::uint64_t kFewestEvents = 512;
/// The recent sums lose one part in this many each period.
constexpr std::uint64_t kRememberedPeriods = 4;
/// A move must promise this much, which is more than noise can fake twice in a row.
constexpr double kWorthMoving = 1.15;
constexpr double kWorthKeeping = 1.05;
/// A move waits until it would have saved this many pauses, so a mild imbalance must last longer than a gross one.
constexpr double kPausesSaved = 3;
/// Trials may take about this share of the run.
constexpr double kTrialShare = 0.05;
constexpr std::int64_t kFirstTrialGapNs = 250'000'000;
constexpr std::int64_t kLongestGapNs = 60'000'000'000;
constexpr std::int64_t kShortestMoveGapNs = 4 * kFirstPeriodNs;
/// A move within this many gaps of the last is flapping.
constexpr std::int64_t kFlappingGaps = 4;
constexpr std::int64_t kTrialBackoff = 4;
/// Once events are this many times longer or shorter than at the last trial, the next comes `kSoonerTrial` times
/// sooner.
constexpr double kChangedLength = 3;
constexpr std::int64_t kSoonerTrial = 16;
constexpr std::int64_t kLaterTrial = 32;
/// Fewer workers are tried if the work would keep under this share of them busy, and one if under `kBusyForOne`
/// workers.
constexpr double kBusyShareForFewer = 0.4;
constexpr double kBusyForOne = 0.8;
/// Where the samples show parallelism, that must have lasted this long, pauses left out.
constexpr double kIdleBeforeTrialNs = 2.5e8;

int workers_in(const Boundaries& blocks) { return static_cast<int>(blocks.size()) - 1; }

double heaviest(std::span<const std::uint64_t> work, const Boundaries& blocks) {
  std::uint64_t most = 0;
  for (std::size_t i = 0; i + 1 < blocks.size(); ++i) {
    most = std::max(most, std::accumulate(work.begin() + blocks[i], work.begin() + blocks[i + 1], std::uint64_t{0}));
  }
  return static_cast<double>(most);
}

}  // namespace

Boundaries even_blocks(std::uint32_t groups, int workers) {
  const std::uint32_t blocks = std::clamp(groups, 1U, static_cast<std::uint32_t>(workers));
  Boundaries boundaries;
  for (std::uint32_t i = 0; i <= blocks; ++i) boundaries.push_back((groups * i + blocks - 1) / blocks);
  return boundaries;
}

Boundaries balanced_blocks(std::span<const std::uint64_t> work, int workers) {
  const auto groups = static_cast<std::uint32_t>(work.size());
  const std::uint32_t blocks = std::clamp(groups, 1U, static_cast<std::uint32_t>(workers));
  // Every group weighs something, so that those not yet seen to work are spread too.
  const auto fill = [&](std::uint64_t capacity) {
    Boundaries boundaries{0};
    std::uint64_t load = 0;
    for (std::uint32_t group = 0; group < groups; ++group) {
      const bool one_each_left = groups - group + boundaries.size() <= blocks;
      if (load != 0 && (load + work[group] + 1 > capacity || one_each_left)) {
        boundaries.push_back(group);
        load = 0;
      }
      load += work[group] + 1;
    }
    boundaries.push_back(groups);
    return boundaries;
  };
  std::uint64_t low = 0;
  std::uint64_t high = std::accumulate(work.begin(), work.end(), std::uint64_t{groups});
  while (low < high) {
    const std::uint64_t middle = low + (high - low) / 2;
    if (fill(middle).size() <= blocks + 1) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return fill(low);
}

void LoadBalancer::restart(Observation observation) {
  if (start_ns_ < 0) start_ns_ = last_move_ns_ = last_trial_ns_ = observation.now_ns;
  period_ns_ = std::clamp((observation.now_ns - start_ns_) / kPeriodsSoFar, kFirstPeriodNs, kLongestPeriodNs);
  then_ = std::move(observation);
}

bool LoadBalancer::due(std::int64_t now_ns, std::uint64_t committed) const {
  return workers_ > 1 && now_ns - then_.now_ns >= period_ns_ && committed >= then_.committed + kFewestEvents;
}

std::optional<Boundaries> LoadBalancer::consider(Observation observation, const Boundaries& current) {
  Period period{observation.work_ns, 0, static_cast<double>(observation.now_ns - then_.now_ns),
                static_cast<double>(observation.committed - then_.committed)};
  for (std::size_t group = 0; group < period.work_ns.size(); ++group) {
    period.work_ns[group] -= then_.work_ns[group];
    period.total_work_ns += static_cast<double>(period.work_ns[group]);
  }
  restart(std::move(observation));
  recent_work_ns_.resize(period.work_ns.size());
  for (std::size_t group = 0; group < period.work_ns.size(); ++group) {
    recent_work_ns_[group] += period.work_ns[group] - recent_work_ns_[group] / kRememberedPeriods;
  }
  recent_elapsed_ns_ += period.elapsed_ns - recent_elapsed_ns_ / kRememberedPeriods;

  if (trial_) return end_trial(period);
  if (std::optional<Boundaries> plan = even_out(period, current)) return plan;
  return candidate_ ? std::nullopt : begin_trial(period, current);
}

std::optional<Boundaries> LoadBalancer::even_out(const Period& period, const Boundaries& current) {
  const double now_heaviest = heaviest(period.work_ns, current);
  const auto pays = [&](const Boundaries& plan) {
    return kWorthMoving * heaviest(period.work_ns, plan) < now_heaviest;
  };
  const std::optional<Boundaries> earlier = std::exchange(candidate_, std::nullopt);
  const double even_share = period.total_work_ns / workers_in(current);
  if (now_heaviest <= kWorthMoving * even_share || then_.now_ns - last_move_ns_ < move_gap_ns_) return std::nullopt;

  Boundaries plan = balanced_blocks(recent_work_ns_, workers_in(current));
  const double remaining = heaviest(recent_work_ns_, plan) / heaviest(recent_work_ns_, current);
  if (!pays(plan) || kWorthMoving * remaining >= 1) return std::nullopt;
  const double saved_ns = (1 - remaining) * static_cast<double>(then_.now_ns - std::max(last_move_ns_, last_trial_ns_));
  const bool repaid = saved_ns >= kPausesSaved * static_cast<double>(then_.pause_ns);
  if (!repaid || !earlier || earlier->size() != current.size() || !pays(*earlier)) {
    candidate_ = std::move(plan);
    return std::nullopt;
  }
  // Moves in quick succession are flapping, and each makes the next wait longer.
  const bool soon = then_.now_ns - last_move_ns_ < kFlappingGaps * move_gap_ns_;
  move_gap_ns_ = std::clamp(soon ? 2 * move_gap_ns_ : move_gap_ns_ / 2, kShortestMoveGapNs, kLongestGapNs);
  last_move_ns_ = then_.now_ns;
  return plan;
}

std::optional<Boundaries> LoadBalancer::begin_trial(const Period& period, const Boundaries& current) {
  const int active = workers_in(current);
  const double event_ns = period.total_work_ns / period.committed;
  // How many workers the committed work would keep busy.
  const auto recent_total_ns = std::accumulate(recent_work_ns_.begin(), recent_work_ns_.end(), std::uint64_t{0});
  const double parallelism =
      std::max(period.total_work_ns / period.elapsed_ns, static_cast<double>(recent_total_ns) / recent_elapsed_ns_);
  // Little commits at the start, and after a pause, while pages are touched and speculation builds up again.
  const bool mostly_idle = active > 1 && parallelism < kBusyShareForFewer * active;
  idle_ns_ = mostly_idle ? idle_ns_ + period.elapsed_ns : 0;
  const bool has_lasted = !expects_parallelism_ || idle_ns_ >= kIdleBeforeTrialNs;

  const bool model_changed =
      event_ns > kChangedLength * event_ns_at_trial_ || kChangedLength * event_ns < event_ns_at_trial_;
  const std::int64_t gap_ns = active == 1 && !expects_parallelism_ ? kLaterTrial * trial_gap_ns_ : trial_gap_ns_;
  if (then_.now_ns - last_trial_ns_ < (model_changed ? gap_ns / kSoonerTrial : gap_ns)) return std::nullopt;

  int wanted = active;
  if (mostly_idle) {
    if (!has_lasted) return std::nullopt;
    wanted = parallelism < kBusyForOne ? 1 : (active + 1) / 2;
  } else if (active < workers_) {
    wanted = std::min(2 * active, workers_);
  }
  // One worker alone would need only the time of the work, so the rest is known to be lost, and pays for the trial.
  const double share_to_spend = std::max(kTrialShare, wanted == 1 ? 1 - parallelism : 0);
  const auto since_ns = static_cast<double>(then_.now_ns - std::max(last_move_ns_, last_trial_ns_));
  if (share_to_spend * since_ns < static_cast<double>(then_.pause_ns)) return std::nullopt;
  Boundaries plan = balanced_blocks(recent_work_ns_, wanted);
  if (plan.size() == current.size()) return std::nullopt;
  trial_ = {current, period.committed / period.elapsed_ns, wanted > active};
  event_ns_at_trial_ = event_ns;
  return plan;
}

std::optional<Boundaries> LoadBalancer::end_trial(const Period& period) {
  if (std::exchange(trial_->warming_up, false)) return std::nullopt;
  Trial trial = *std::exchange(trial_, std::nullopt);
  last_trial_ns_ = then_.now_ns;
  if (period.committed / period.elapsed_ns >= kWorthKeeping * trial.rate_before) {
    trial_gap_ns_ = kFirstTrialGapNs;
    return std::nullopt;
  }
  trial_gap_ns_ = std::clamp(kTrialBackoff * trial_gap_ns_, kFirstTrialGapNs, kLongestGapNs);
  return std::move(trial.before);
}

}  // namespace tw::engine
