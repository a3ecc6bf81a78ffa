#include "engine/run/pause_coordinator.hpp"

#include <csignal>

namespace tw::engine {
namespace {

constexpr std::uint16_t kUrgentReasons = kEndNow | kSaveAndEnd | kReclaim;

}  // namespace

std::uint16_t PauseCoordinator::requests() const {
  std::uint16_t requests = requests_.load(std::memory_order_relaxed);
  if (const int signal = rank_.job.signal.load(std::memory_order_relaxed); signal != 0) {
    requests |= signal == SIGUSR1 ? kSaveAndEnd : kEndNow;
  }
  if (rank_.budget.used() > rank_.budget.limit()) requests |= kReclaim;
  return requests;
}

bool PauseCoordinator::conclude_round(const RoundSummary& all, bool valid, GvtResult& result) {
  if ((all.requests & kEndNow) != 0) rank_.ending_now.store(true, std::memory_order_relaxed);
  if (!running()) {
    if (all.still_sending != 0 || all.balance != 0) return false;
    granted_ |= all.requests & kEndNow;
    phase_.store(Phase::paused, std::memory_order_release);
    return true;
  }

  if (valid && !gvt_at_resume_) gvt_at_resume_ = result.gvt;
  const bool advanced = gvt_at_resume_ && *gvt_at_resume_ < result.gvt;
  granted_ = advanced ? all.requests : all.requests & kUrgentReasons;
  if (all.committed < committed_to_save_) granted_ &= ~(kSave | kSaveAndEnd);
  const bool over = all.halt < result.gvt || result.gvt.time >= rank_.job.settings.end_time;
  if (over || granted_ != 0) {
    result.pause = 1;
    phase_.store(Phase::draining, std::memory_order_relaxed);
    return false;
  }
  if (!advanced || result.gvt <= gvt_at_lone_pause_ || !wanted_here_.load(std::memory_order_relaxed)) return false;
  gvt_at_lone_pause_ = result.gvt;
  result.pause = 1;
  phase_.store(Phase::alone, std::memory_order_relaxed);
  return true;
}

void PauseCoordinator::resume() {
  if (paused()) {
    gvt_at_resume_.reset();
    requests_.store(0, std::memory_order_relaxed);
  }
  wanted_here_.store(false, std::memory_order_relaxed);
  paused_workers_wanted_ = rank_.partition().active_workers();
  rank_.paused_workers.store(0, std::memory_order_relaxed);
  phase_.store(Phase::running, std::memory_order_relaxed);
}

}  // namespace tw::engine
