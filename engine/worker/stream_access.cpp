#include "engine/worker/stream_access.hpp"

#include <utility>

namespace tw::engine {

void StreamAccess::enter(bool resuming) {
  if (!resuming) {
    // What cannot run again is exclusive from the start, since its first use of a stream would be seen too late.
    exclusive_ = work_ == Work::certain_events || (work_ == Work::constructors_or_finish && streams_->has_output()) ||
                 (work_ == Work::speculative_events && exclusive_batches_left_ > 0);
    parked_states_.clear();
  }
  exclusive_ ? streams_->lock_all() : streams_->lock_of_this_thread().lock();
  inside_ = true;
  ran_event_ = false;
  if (!exclusive_) return;
  streams_->restore();
  for (const StreamState& state : parked_states_) state.restore();
  parked_states_.clear();
}

void StreamAccess::leave(bool parked) {
  inside_ = false;
  if (exclusive_ && ran_event_ && exclusive_batches_left_ > 0) --exclusive_batches_left_;
  const bool changed = streams_->changed();
  if (changed) note_use();
  if (!exclusive_) return streams_->lock_of_this_thread().unlock();
  if (changed && parked) parked_states_ = streams_->save();
  if (changed) streams_->restore();
  streams_->unlock_all();
}

void StreamAccess::note_use() {
  if (work_ != Work::speculative_events && work_ != Work::certain_events) return;
  ever_used_ = true;
  exclusive_batches_left_ = kExclusiveBatches;
}

void StreamAccess::note_write(SharedStreams::Use use) {
  note_use();
  // Text on standard error cannot be taken back, so running the event again would only repeat it.
  if (!exclusive_ && use == SharedStreams::Use::output) must_run_again_ = true;
}

StreamAccess::Finding StreamAccess::end_event() {
  if (!inside_) return Finding::none;
  ran_event_ = true;
  if (unchecked_after_ > 0) --unchecked_after_;
  if (!std::exchange(must_run_again_, false) && !streams_->changed()) return Finding::none;
  note_use();
  // Beside other workers, it is not known whose change this is.
  if (!exclusive_) return Finding::must_run_again;
  streams_->restore();
  return Finding::left_changed;
}

bool StreamAccess::end_constructor(LpId lp) { return !inside_ || !exclusive_ || streams_->note_constructor(lp); }

}  // namespace tw::engine
