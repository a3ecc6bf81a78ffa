// A priority queue of events in amortised O(1).
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include "engine/queue/chunk.hpp"
#include "engine/queue/key_sort.hpp"

namespace tw::engine {

/// A ladder of calendars. A tier spreads a span of time over unsorted buckets, and keeps what lies beyond the span
/// in its last. The earliest bucket is sorted when it is reached, or, if crowded, spread over a finer tier; each
/// tier is sized from the events that it is built from, so there is nothing to tune. Events that arrive for a
/// bucket already reached wait in a small heap.
class EventQueue {
 public:
  /// How far `upcoming` can see.
  static constexpr std::size_t kLookahead = 16;

  /// An empty queue shows an event at `kLastKey` for `idle_destination`, so that callers need no test for it.
  EventQueue(ChunkPool& pool, LpId idle_destination);
  EventQueue(const EventQueue&) = delete;
  EventQueue& operator=(const EventQueue&) = delete;
  ~EventQueue();

  [[nodiscard]] std::size_t size() const { return size_; }

  /// `event` must not point into the queue.
  void push(const Event& event) {
    ++size_;
    for (Tier* tier = tiers_.data(); tier != tiers_end_; ++tier) {
      const double place = tier->place(event.key.time);
      if (place >= tier->unreached) {
        tier->bucket_at(place).add(event, pool_);
        return;
      }
    }
    push_late(event);
  }

  /// Valid until the queue is next changed.
  const Event& top() {
    const Event* next = cursor_->event;
    if (!late_.empty()) return late_.front().key < next->key ? late_.front() : *next;
    if (next == &none_) [[unlikely]] {
      return reach_next_bucket();
    }
    return *next;
  }

  /// Takes what `top` has just returned.
  void pop(const Event& top) {
    --size_;
    if (&top == cursor_->event) {
      ++cursor_;
    } else {
      pop_late();
    }
  }

  /// A guess at the event `distance` places after the top, for prefetching.
  [[nodiscard]] const Event& upcoming(std::size_t distance) const { return *cursor_[distance].event; }

  /// Calls `visit(event)` for each, in no order.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const SortItem* item = cursor_; item->event != &none_; ++item) visit(*item->event);
    for (const Event& event : late_) visit(event);
    for (const Tier* tier = tiers_.data(); tier != tiers_end_; ++tier) {
      for (const EventBag& bucket : tier->buckets) bucket.for_each(visit);
    }
  }
  /// Empties the queue into a list of chunks, in no order.
  Chunk* release_all();

 private:
  struct Tier {
    double start = 0;
    double buckets_per_time = 0;
    /// The indices of the first bucket not yet reached, and of the last.
    double unreached = 0;
    double last = 0;
    std::vector<EventBag> buckets;

    /// Never decreases with `time`, which is all that the order needs of it.
    [[nodiscard]] double place(Time time) const { return (time - start) * buckets_per_time; }
    EventBag& bucket_at(double place) {
      return buckets[static_cast<std::size_t>(static_cast<std::int64_t>(std::min(place, last)))];
    }
  };
  static constexpr std::size_t kMaxTiers = 12;

  void push_late(const Event& event);
  void pop_late();
  const Event& reach_next_bucket();
  bool spread(Chunk* chunks, std::size_t count, std::size_t per_bucket);
  void sort(Chunk* chunks, std::size_t count);
  void unsort_into(EventBag& bag);
  void drop_sorted();
  Tier& add_tier(double start, double buckets_per_time, std::size_t last);
  [[nodiscard]] std::size_t tier_count() const { return static_cast<std::size_t>(tiers_end_ - tiers_.data()); }

  const SortItem* cursor_ = nullptr;
  Tier* tiers_end_ = nullptr;
  std::size_t size_ = 0;
  ChunkPool& pool_;
  std::vector<Event> late_;
  std::array<Tier, kMaxTiers> tiers_;

  /// The bucket that has been reached: its chunks, and its events in order, followed by `none_`.
  Chunk* reached_ = nullptr;
  std::vector<SortItem> sorted_;
  std::size_t sorted_count_ = 0;
  std::vector<SortItem> unsorted_;
  KeySort key_sort_;
  Event none_{};
};

}  // namespace tw::engine
