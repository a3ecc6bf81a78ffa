// How the code on one fiber gets at the shared streams: alone, or beside other workers.
#pragma once

#include <vector>

#include "engine/worker/shared_streams.hpp"

namespace tw::engine {

/// Each entry into the fiber, which is a batch of events, is *exclusive* or *concurrent*. While one is exclusive no
/// other worker runs a model's code, and the streams are restored after each event.
///
/// Input: writes to the shared streams, and changes of their state.
/// Output: whether an entry is exclusive, which events are checked as they end, and which must run again.
/// Law: speculative events run concurrently until a write or a change is seen, and then exclusively until
/// `kExclusiveBatches` have passed without one. A concurrent event that wrote to standard output, or was seen to leave
/// a change, is rolled back. The first `kCheckedEvents` are checked in any case, and after them each batch.
///
/// In a program that has no shared stream, nothing is locked or checked.
class StreamAccess {
 public:
  static constexpr int kExclusiveBatches = 4;
  static constexpr int kCheckedEvents = 4096;

  /// What the fiber is to run.
  enum class Work { speculative_events, certain_events, constructors_or_finish, discarded_output };
  enum class Finding { none, left_changed, must_run_again };

  /// Takes effect at the next entry that does not resume an event.
  void expect(Work work) { work_ = work; }
  [[nodiscard]] bool has_streams() const { return streams_ != nullptr; }

  // These need `has_streams`.

  /// Waits for the workers that are in the way. The watchdog sees to it that none stays on its fiber for long.
  void enter(bool resuming);
  void leave(bool parked);
  /// Called before each write to a shared stream. `end_event` must follow.
  void note_write(SharedStreams::Use use);

  /// Whether `end_event` must follow the next event.
  [[nodiscard]] bool checks_events() const {
    if (!inside_) return false;
    return unchecked_after_ > 0 || (exclusive_ && (work_ == Work::speculative_events || ever_used_));
  }
  [[nodiscard]] Finding end_event();
  /// Returns false if the constructor left a change that could not be kept.
  [[nodiscard]] bool end_constructor(LpId lp);
  /// Ends any other call, or an event whose output is dropped.
  void end_call() {
    must_run_again_ = false;
    if (inside_ && exclusive_) streams_->restore();
  }

 private:
  void note_use();

  SharedStreams* streams_ = SharedStreams::current();
  Work work_ = Work::speculative_events;
  bool inside_ = false;
  bool exclusive_ = false;
  bool must_run_again_ = false;
  bool ever_used_ = false;
  /// Whether an event has been checked in this entry.
  bool ran_event_ = false;
  int exclusive_batches_left_ = 0;
  int unchecked_after_ = kCheckedEvents;
  /// As an exclusive event had them when it was parked.
  std::vector<StreamState> parked_states_;
};

}  // namespace tw::engine
