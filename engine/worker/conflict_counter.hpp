// Counts what preemption would find to do, whether or not it is on.
#pragma once

#include "engine/queue/keys.hpp"
#include "nic-offload/payoff.hpp"

namespace tw::engine {

/// Mail is read between batches, so the last event of a batch stands for the one that was running as the mail came.
/// Each such event counts once at most as in conflict, and once as doomed.
class ConflictCounter {
 public:
  void note_batch(std::uint64_t new_events, const Event& last) {
    totals_.events += new_events;
    last_time_ = last.key.time;
    last_lp_ = last.destination;
    state_ = State::unchallenged;
  }
  void note_mail(Time least) {
    if (state_ != State::unchallenged || least > last_time_) return;
    ++totals_.conflicts;
    state_ = State::in_conflict;
  }
  void note_rollback(LpId lp) {
    ++totals_.rollbacks;
    if (state_ != State::in_conflict || lp != last_lp_) return;
    ++totals_.doomed;
    state_ = State::counted;
  }
  [[nodiscard]] const nic::Payoff::Totals& totals() const { return totals_; }

 private:
  enum class State { unchallenged, in_conflict, counted };

  nic::Payoff::Totals totals_;
  Time last_time_ = 0;
  LpId last_lp_ = 0;
  State state_ = State::counted;
};

}  // namespace tw::engine
