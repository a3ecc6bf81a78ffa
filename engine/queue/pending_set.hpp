// A worker's unprocessed events, and the messages that revoke them.
#pragma once

#include <cstring>
#include <vector>

#include "engine/queue/event_queue.hpp"
#include "engine/queue/payload.hpp"

namespace tw::engine {

/// A cancellation carries the time of the event that made it, which tells when it has committed.
inline void stamp_cancellation(Event& cancellation, Time made_at) {
  cancellation.size = sizeof made_at;
  std::memcpy(cancellation.payload.data(), &made_at, sizeof made_at);
}

/// Anti-messages and timer cancellations are queued like events, and sort just before what they revoke. So they
/// meet it at the head of the queue, and nothing is ever looked up.
class PendingSet {
 public:
  PendingSet(ChunkPool& pool, Account& account, LpId idle_destination)
      : queue_(pool, idle_destination), pool_(pool), account_(account) {}
  PendingSet(const PendingSet&) = delete;
  PendingSet& operator=(const PendingSet&) = delete;
  ~PendingSet() { clear(); }

  void push(const Event& event) {
    revocations_ += event.key.kind() != Kind::event ? 1 : 0;
    queue_.push(event);
  }
  const Event& top() { return queue_.top(); }
  /// Takes the top, which is a plain event.
  void pop(const Event& top) { queue_.pop(top); }
  [[nodiscard]] const Event& upcoming(std::size_t distance) const { return queue_.upcoming(distance); }
  [[nodiscard]] std::size_t size() const { return queue_.size(); }

  /// With an anti-message or anti-cancellation on top: removes those of its key together with their twins. Returns
  /// the anti-messages whose twins are not here; each has been processed, or has yet to arrive.
  std::vector<Event>& annihilate();
  /// With a cancellation on top: removes and returns those of its key and their timer. Where one was made before
  /// `committed_time` nothing can bring the timer back, and it is dropped instead.
  std::vector<Event>& take_cancelled(Time committed_time);

  /// Keeps an anti-message that came before its message.
  void await_twin(const Event& anti_message) { early_.push_back(anti_message); }
  [[nodiscard]] bool awaits_twins() const { return !early_.empty(); }
  /// Removes the top, a plain event, if its anti-message came first.
  bool annihilate_awaited();

  /// Whether to purge. Revoked events may lie far in the future, and so come to fill the queue.
  /// Input: the revoking messages in the queue, and how many the last purge had to leave. Law: purge once they and
  /// their twins are most of the queue and have doubled since, so that purges cost a constant for each message.
  [[nodiscard]] bool needs_purge() const {
    return revocations_ > 2 * unpurgeable_ + size() * kPurgeFromPercent / 100 + kFewestRevocations;
  }
  /// Removes every pair that can never be needed again. Costs a pass over the queue.
  void purge(Time committed_time);

  /// Calls `visit(message)` for each, in no order.
  template <class Visit>
  void for_each(Visit visit) const {
    queue_.for_each(visit);
  }
  /// Drops every message.
  void clear();
  /// Hands every message to `take`, with its payload, and keeps none. `take` may push.
  template <class Take>
  void drain(Take take) {
    revocations_ = 0;
    for (Chunk* chunk = queue_.release_all(); chunk != nullptr; pool_.give(std::exchange(chunk, chunk->next))) {
      for (const Event& event : chunk->events()) take(event);
    }
  }

 private:
  static constexpr std::size_t kPurgeFromPercent = 40;
  static constexpr std::size_t kFewestRevocations = 1024;

  void take_group();
  void remove_twins();
  void remove_cancelled(Time committed_time);

  EventQueue queue_;
  ChunkPool& pool_;
  Account& account_;
  std::size_t revocations_ = 0;
  std::size_t unpurgeable_ = 0;
  std::vector<Event> early_;
  /// The messages of one key, in order.
  std::vector<Event> group_;
  std::vector<Event> result_;
};

}  // namespace tw::engine
