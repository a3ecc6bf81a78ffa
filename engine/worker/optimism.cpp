#include "engine/worker/optimism.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tw::engine {
namespace {

constexpr double kFirstLead = 64;
constexpr double kShortestLead = 2;
constexpr double kLongestLead = 16384;
/// Within a rank, short events gain more from a log that stays in the cache than from a longer lead.
constexpr double kCachedLead = 4096;
constexpr double kLongEventNs = 2000;
constexpr double kFewestLeadsUncommitted = 3;
constexpr double kMostLeadsUncommitted = 192;
constexpr int kLongestBatch = 512;
constexpr std::uint64_t kEventsPerPeriod = 256;
constexpr std::uint64_t kFewestEventsPerPeriod = 16;
constexpr std::int64_t kLongPeriodNs = 2'000'000;

/// The share of work that may be undone at 300 ns an event. Rolling back costs about as much whatever the event,
/// while waiting costs more the longer events are, so longer events are allowed more.
constexpr double kWasteForShortEvents = 0.04;
constexpr double kShortEventNs = 300;
/// A worker that would otherwise wait may waste this share of the wait.
constexpr double kWastePerWait = 0.3;
constexpr double kAllWasted = 0.9;

}  // namespace

Optimism::Optimism(bool several_ranks, bool shares_cores)
    : lead_(kFirstLead),
      several_ranks_(several_ranks),
      shares_cores_(shares_cores),
      leads_uncommitted_(kFewestLeadsUncommitted) {}

int Optimism::batch() const {
  // Those who would read the mail are mostly not running.
  if (shares_cores_) return std::clamp(static_cast<int>(2 * lead_), 8, 8 * kLongestBatch);
  return std::clamp(static_cast<int>(lead_ / 4), 8, kLongestBatch);
}

std::int64_t Optimism::batch_ns(double event_ns) const {
  return static_cast<std::int64_t>(std::clamp(batch() * event_ns / 16, 30e3, 250e3));
}

void Optimism::measure(const Totals& totals) {
  period_.now_ns += totals.now_ns - last_.now_ns;
  period_.held_back_ns += totals.held_back_ns - last_.held_back_ns;
  period_.recovery_ns += totals.recovery_ns - last_.recovery_ns;
  period_.processed += totals.processed - last_.processed;
  period_.undone += totals.undone - last_.undone;
  period_.committed += totals.committed - last_.committed;
  period_.gvt += std::max(totals.gvt - last_.gvt, 0.0);
  resume(totals);
}

void Optimism::pause(const Totals& totals) {
  measure(totals);
  // What a rare pause takes back says nothing of the lead. Where pauses leave no room for a period, that is the very
  // waste to curb, so the period goes on.
  if (std::exchange(adapted_since_pause_, false)) period_ = {};
}

void Optimism::resume(const Totals& totals) {
  // After a pause, gvt_result know no GVT until a round is valid.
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
  const double waste = undone + static_cast<double>(period_.recovery_ns) / static_cast<double>(elapsed_ns + 1);
  const double waiting = static_cast<double>(period_.held_back_ns) / static_cast<double>(elapsed_ns + 1);
  const double usual = kWasteForShortEvents * std::sqrt(std::max(1.0, event_ns / kShortEventNs));
  const double allowed = shares_cores_ ? std::min(0.15, 0.75 * usual) : std::min(0.7, usual + kWastePerWait * waiting);
  // Rollbacks come in bursts, so one clean period proves little.
  usual_waste_ += (std::min(waste, 1.0) - usual_waste_) / 4;
  if (waste > allowed) {
    lead_ *= waste > 2 * allowed ? 0.6 : 0.85;
  } else if ((waiting > 0.01 || lead_ < 4 * kLongestBatch) && usual_waste_ < allowed) {
    // Even where it holds nothing back, a longer lead makes for longer batches.
    lead_ *= usual_waste_ < allowed / 4 ? 1.6 : 1.1;
  }
  lead_ = std::clamp(lead_, kShortestLead, several_ranks_ || event_ns > kLongEventNs ? kLongestLead : kCachedLead);

  if (waste > allowed) {
    leads_uncommitted_ = std::max(leads_uncommitted_ / 2, kFewestLeadsUncommitted);
  } else if (held_tie_ && lead_ >= kCachedLead && usual_waste_ < allowed / 4) {
    leads_uncommitted_ = std::min(2 * leads_uncommitted_, kMostLeadsUncommitted);
  }
  held_tie_ = false;

  suspended_ = !has_committed && undone > kAllWasted;
  if (has_committed) {
    const Time measured = period_.gvt / static_cast<double>(period_.committed);
    time_per_event_ = time_per_event_ == kNever ? measured : std::min(time_per_event_ + measured, 8 * measured) / 2;
  }
  window_ = lead_ * time_per_event_;
  period_ = {};
  adapted_since_pause_ = true;
}

void Optimism::relieve_memory() {
  leads_uncommitted_ = kFewestLeadsUncommitted;
  lead_ = std::max(kShortestLead, lead_ / 2);
  window_ = lead_ * time_per_event_;
}

}  // namespace tw::engine
