#include "engine/worker/optimism.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tw::engine {
namespace {

// The lead, in events.
constexpr double kFirstLead = 64;
constexpr double kShortestLead = 2;
constexpr double kLongestLead = 16384;
/// Within a rank, events shorter than `kLongEventNs` gain more from a log that stays in the cache than from more lead.
constexpr double kCachedLead = 4096;
constexpr double kLongEventNs = 2000;
/// The factors on the lead: where waste is over twice what is allowed, over it, under it, and under a quarter of it.
constexpr double kShrinkFast = 0.6;
constexpr double kShrink = 0.85;
constexpr double kGrow = 1.1;
constexpr double kGrowFast = 1.6;
/// A worker that waits for less than this share of its time is not held back by its lead.
constexpr double kNegligibleWaiting = 0.01;

// The count of uncommitted events, in leads.
constexpr double kFewestLeadsUncommitted = 3;
constexpr double kMostLeadsUncommitted = 192;
constexpr std::size_t kSpareUncommitted = 4;

// The batch, in events and in time.
constexpr int kShortestBatch = 8;
constexpr int kLongestBatch = 512;
constexpr int kBatchesPerLead = 4;
/// Where workers share cores, those who would read the mail are mostly not running, so batches are this much longer.
constexpr int kSharedCoreBatchFactor = 8;
/// Timed events may take this share of what a whole batch of them would.
constexpr double kTimedShareOfBatch = 1.0 / 16;
constexpr double kShortestBatchNs = 30e3;
constexpr double kLongestBatchNs = 250e3;

// A period ends after two leads and `kEventsPerPeriod` events, or after one lead if that has taken `kLongPeriodNs`.
constexpr std::uint64_t kEventsPerPeriod = 256;
constexpr std::uint64_t kFewestEventsPerPeriod = 16;
constexpr std::int64_t kLongPeriodNs = 2'000'000;

// The waste allowed, as a share of all work.
/// At `kShortEventNs` an event. Rolling back costs about as much whatever the event, while waiting costs more the
/// longer events are, so longer events are allowed more.
constexpr double kWasteForShortEvents = 0.04;
constexpr double kShortEventNs = 300;
/// A worker that would otherwise wait may waste this share of the wait.
constexpr double kWastePerWait = 0.3;
constexpr double kMostWaste = 0.7;
/// On a shared core, waste is taken from other workers and not from waiting.
constexpr double kSharedCoreWasteFactor = 0.75;
constexpr double kMostWasteOnSharedCores = 0.15;
/// The weight of a period in the mean waste. Rollbacks come in bursts, so one clean period proves little.
constexpr double kNewWasteWeight = 0.25;
/// Above this, with nothing committed, speculation is suspended.
constexpr double kAllWasted = 0.9;

// The virtual time that an event takes is the mean of the last period's and the earlier estimate, within these limits.
/// A first estimate from sparse events can be far too long, so the estimate is at most this many times the period's.
constexpr double kMostTimesMeasured = 4;
/// A period with a burst of equal timestamps measures far too little, so one period divides it by at most this.
constexpr double kSteepestFall = 8;

}  // namespace

Optimism::Optimism(bool several_ranks, bool shares_cores)
    : lead_(kFirstLead),
      several_ranks_(several_ranks),
      shares_cores_(shares_cores),
      leads_uncommitted_(kFewestLeadsUncommitted) {}

std::size_t Optimism::most_uncommitted() const {
  return static_cast<std::size_t>(leads_uncommitted_ * lead_) + kSpareUncommitted;
}

int Optimism::batch() const {
  const int factor = shares_cores_ ? kSharedCoreBatchFactor : 1;
  return std::clamp(static_cast<int>(factor * lead_ / kBatchesPerLead), kShortestBatch, factor * kLongestBatch);
}

std::int64_t Optimism::batch_ns(double event_ns) const {
  return static_cast<std::int64_t>(
      std::clamp(kTimedShareOfBatch * batch() * event_ns, kShortestBatchNs, kLongestBatchNs));
}

void Optimism::measure(const Totals& totals) {
  period_.now_ns += totals.now_ns - last_.now_ns;
  period_.held_back_ns += totals.held_back_ns - last_.held_back_ns;
  period_.coasting_ns += totals.coasting_ns - last_.coasting_ns;
  period_.processed += totals.processed - last_.processed;
  period_.undone += totals.undone - last_.undone;
  period_.committed += totals.committed - last_.committed;
  period_.gvt += std::max(totals.gvt - last_.gvt, 0.0);
  resume(totals);
}

void Optimism::pause(const Totals& totals) {
  measure(totals);
  // A long lead did not cause the rollbacks of a rare pause, so that period is dropped. If pauses come too often for a
  // whole period between two, a shorter lead would lose less to them, so the period goes on.
  if (std::exchange(adapted_since_pause_, false)) period_ = {};
}

void Optimism::resume(const Totals& totals) {
  // After a pause, GVT is posted as zero until a round is valid.
  const Time gvt = std::max(last_.gvt, totals.gvt);
  last_ = totals;
  last_.gvt = gvt;
}

void Optimism::adapt(const Totals& totals, double event_ns) {
  measure(totals);
  const bool has_committed = period_.committed != 0;
  suspended_ = suspended_ && !has_committed;
  const std::uint64_t processed = period_.processed;
  const std::int64_t elapsed_ns = period_.now_ns;
  const bool enough = processed >= std::max(kEventsPerPeriod, static_cast<std::uint64_t>(2 * lead_));
  if (!enough &&
      (processed < std::max(kFewestEventsPerPeriod, static_cast<std::uint64_t>(lead_)) || elapsed_ns < kLongPeriodNs))
    return;

  const double undone = static_cast<double>(period_.undone) / static_cast<double>(processed);
  // One rollback of a large state can cost as much as hundreds of events, though it undoes a single one.
  const double waste = undone + static_cast<double>(period_.coasting_ns) / static_cast<double>(elapsed_ns + 1);
  const double waiting = static_cast<double>(period_.held_back_ns) / static_cast<double>(elapsed_ns + 1);
  adapt_lead(waste, waiting, event_ns);
  suspended_ = !has_committed && undone > kAllWasted;
  measure_time_per_event();
  window_ = lead_ * time_per_event_;
  period_ = {};
  adapted_since_pause_ = true;
}

void Optimism::adapt_lead(double waste, double waiting, double event_ns) {
  const double usual = kWasteForShortEvents * std::sqrt(std::max(1.0, event_ns / kShortEventNs));
  const double allowed = shares_cores_ ? std::min(kMostWasteOnSharedCores, kSharedCoreWasteFactor * usual)
                                       : std::min(kMostWaste, usual + kWastePerWait * waiting);
  mean_waste_ += kNewWasteWeight * (std::min(waste, 1.0) - mean_waste_);
  const bool little_waste = mean_waste_ < allowed / 4;
  // Even where it holds nothing back, a longer lead makes for longer batches.
  const bool more_is_of_use = waiting > kNegligibleWaiting || lead_ < kBatchesPerLead * kLongestBatch;
  if (waste > allowed) {
    lead_ *= waste > 2 * allowed ? kShrinkFast : kShrink;
  } else if (more_is_of_use && mean_waste_ < allowed) {
    lead_ *= little_waste ? kGrowFast : kGrow;
  }
  lead_ = std::clamp(lead_, kShortestLead, several_ranks_ || event_ns > kLongEventNs ? kLongestLead : kCachedLead);

  if (waste > allowed) {
    leads_uncommitted_ = std::max(leads_uncommitted_ / 2, kFewestLeadsUncommitted);
  } else if (held_tie_ && lead_ >= kCachedLead && little_waste) {
    leads_uncommitted_ = std::min(2 * leads_uncommitted_, kMostLeadsUncommitted);
  }
  held_tie_ = false;
}

void Optimism::measure_time_per_event() {
  // A period within a burst of equal timestamps does not show how fast virtual time passes outside it.
  if (period_.committed == 0 || period_.gvt == 0) return;
  const Time measured = period_.gvt / static_cast<double>(period_.committed);
  if (time_per_event_ == kNever) {
    time_per_event_ = measured;
    return;
  }
  const Time mean = std::min((time_per_event_ + measured) / 2, kMostTimesMeasured * measured);
  time_per_event_ = std::max(mean, time_per_event_ / kSteepestFall);
}

void Optimism::halve_lead() {
  leads_uncommitted_ = kFewestLeadsUncommitted;
  lead_ = std::max(kShortestLead, lead_ / 2);
  window_ = lead_ * time_per_event_;
}

}  // namespace tw::engine
