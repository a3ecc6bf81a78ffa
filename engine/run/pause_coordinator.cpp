#include "engine/run/pause_coordinator.hpp"

#include <csignal>

namespace tw::engine {
namespace {

constexpr std::uint16_t kUrgentReasons = kEndNow | kSaveAndEnd | kReclaim;
constexpr std::int64_t kOverdueNs = 2'000'000'000;

}  // namespace

std::uint16_t PauseCoordinator::requests() const {
  std::uint16_t requests = requests_.load(std::memory_order_relaxed);
  if (const int signal = rank_.job.signal.load(std::memory_order_relaxed); signal != 0) {
    requests |= signal == SIGUSR1 ? kSaveAndEnd : kEndNow;
  }
  if (rank_.budget.used() > rank_.budget.limit()) requests |= kReclaim;
  if (rank_.needs_recovery.load(std::memory_order_relaxed)) requests |= kRecover;
  return requests;
}

void PauseCoordinator::watch_urgent_requests(std::int64_t now_ns) {
  if ((requests() & kUrgentReasons) == 0) {
    urgent_since_ns_.reset();
    closing_since_ns_.reset();
    return;
  }
  if (!urgent_since_ns_) urgent_since_ns_ = now_ns;
  if (now_ns - *urgent_since_ns_ >= kOverdueNs) request(kOverdue);
  if (!window_is_closing_.load(std::memory_order_relaxed)) return;
  if (!closing_since_ns_) closing_since_ns_ = now_ns;
  if (now_ns - *closing_since_ns_ >= kOverdueNs) request(kWindowOverdue);
}

std::uint16_t PauseCoordinator::grantable(const RoundSummary& all, const Key& gvt) const {
  std::uint16_t reasons = all.requests & ~(kOverdue | kWindowOverdue | kRecover);
  if (!gvt_at_resume_ || gvt <= *gvt_at_resume_) reasons &= kUrgentReasons;
  if (all.committed < committed_to_save_) reasons &= ~(kSave | kSaveAndEnd);
  if (gvt < replay_through_)
    reasons &= ~(kSave | kSaveAndEnd | kPlace | ((all.requests & kOverdue) != 0 ? 0 : kEndNow));
  return reasons;
}

bool PauseCoordinator::advance_window(const RoundSummary& all, bool valid, GvtResult& result) {
  // Whatever halted the event, others may have run past it. It will do the same when it is logged.
  if ((all.requests & (kRecover | kWindowOverdue)) != 0 || all.halt < result.gvt) {
    granted_ = kRecover;
    return true;
  }
  if (granted_ != 0) {
    safe_time_->close(result.gvt);
    window_is_closing_.store(true, std::memory_order_relaxed);
  }
  if (valid) safe_time_->advance(all);
  result.safe_before = safe_time_->before();
  return gvt_at_resume_ && (safe_time_->is_over(result.gvt) || result.gvt.time >= rank_.pause_time);
}

bool PauseCoordinator::conclude_round(const RoundSummary& all, bool valid, GvtResult& result) {
  if (valid && running() && !gvt_at_resume_) gvt_at_resume_ = result.gvt;
  const std::uint16_t reasons = grantable(all, result.gvt);
  if ((reasons & kEndNow) != 0) rank_.ending_now.store(true, std::memory_order_relaxed);
  if (!running()) {
    if (all.still_sending != 0 || all.balance != 0) return false;
    granted_ |= reasons & kEndNow;
    phase_.store(Phase::paused, std::memory_order_release);
    return true;
  }

  granted_ |= reasons;
  const bool over = all.halt < result.gvt || result.gvt.time >= rank_.pause_time;
  if (safe_time_ ? advance_window(all, valid, result) : over || granted_ != 0) {
    result.pause = 1;
    phase_.store(Phase::draining, std::memory_order_relaxed);
    return false;
  }
  const bool advanced = gvt_at_resume_ && *gvt_at_resume_ < result.gvt;
  if (!advanced || result.gvt <= gvt_at_lone_pause_ || !wanted_here_.load(std::memory_order_relaxed)) return false;
  gvt_at_lone_pause_ = result.gvt;
  result.pause = 1;
  phase_.store(Phase::alone, std::memory_order_relaxed);
  return true;
}

void PauseCoordinator::resume(const std::optional<SafeTime>& safe_time) {
  safe_time_ = safe_time;
  if (paused()) {
    granted_ = 0;
    urgent_since_ns_.reset();
    closing_since_ns_.reset();
    window_is_closing_.store(false, std::memory_order_relaxed);
    rank_.ending_now.store(false, std::memory_order_relaxed);
    rank_.needs_recovery.store(false, std::memory_order_relaxed);
    gvt_at_resume_.reset();
    requests_.store(0, std::memory_order_relaxed);
  }
  wanted_here_.store(false, std::memory_order_relaxed);
  paused_workers_wanted_ = rank_.partition().active_workers();
  rank_.paused_workers.store(0, std::memory_order_relaxed);
  phase_.store(Phase::running, std::memory_order_relaxed);
}

}  // namespace tw::engine
