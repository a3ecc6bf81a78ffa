#include "engine/queue/event_queue.hpp"

#include <bit>

namespace tw::engine {
namespace {

/// Up to this many events are as quick in the heap alone.
constexpr std::size_t kHeapOnly = 12;
/// More than this in the heap shows that the buckets are too wide.
constexpr std::size_t kCrowdedHeap = 256;
/// More than this in a bucket would leave the cache before they ran.
constexpr std::size_t kCrowdedBucket = 4096;
/// Prefetching sees no further than a bucket's end, so buckets should not be small. What lay beyond a tier thins out
/// with time, and its first buckets get several times the mean; the events of one bucket are evenly spread.
constexpr std::size_t kMeanFromLastBucket = 32;
constexpr std::size_t kMeanFromOtherBucket = 512;
constexpr std::size_t kMinBuckets = 16;
constexpr std::size_t kMaxBuckets = 4096;
/// Finite, so that a place is never NaN.
constexpr double kFinestScale = 1e300;

constexpr auto kLater = [](const Event& a, const Event& b) { return b.key < a.key; };

}  // namespace

EventQueue::EventQueue(ChunkPool& pool, LpId idle_destination) : pool_(pool) {
  tiers_end_ = tiers_.data();
  none_.key = kLastKey;
  none_.destination = idle_destination;
  sorted_.resize(kLookahead + 1);
  drop_sorted();
}

EventQueue::~EventQueue() { ChunkPool::return_to_pools(release_all()); }

void EventQueue::push_late(const Event& event) {
  // A model of one queue keeps an event or two here, where the general heap would cost as much as all else.
  if (late_.size() <= 1) {
    const bool first = !late_.empty() && event.key < late_.front().key;
    late_.push_back(first ? late_.front() : event);
    if (first) late_.front() = event;
    return;
  }
  late_.push_back(event);
  std::ranges::push_heap(late_, kLater);
  const auto still_sorted = static_cast<std::size_t>(sorted_.data() + sorted_count_ - cursor_);
  if (late_.size() <= (tier_count() == 0 ? kHeapOnly : kCrowdedHeap)) return;
  if (late_.size() <= still_sorted || tier_count() == kMaxTiers) return;
  // A tier of one bucket takes whatever else comes, until `top` is called and it is spread or sorted.
  unsort_into(add_tier(0, 0, 0).buckets[0]);
}

void EventQueue::pop_late() {
  if (late_.size() <= 2) {
    late_.front() = late_.back();
  } else {
    std::ranges::pop_heap(late_, kLater);
  }
  late_.pop_back();
}

const Event& EventQueue::reach_next_bucket() {
  if (sorted_count_ != 0) drop_sorted();
  while (tier_count() != 0) {
    Tier& tier = tiers_end_[-1];
    const auto last = static_cast<std::size_t>(tier.last);
    auto index = static_cast<std::size_t>(tier.unreached);
    while (index < last && tier.buckets[index].empty()) ++index;
    tier.unreached = static_cast<double>(index + 1);
    const std::size_t count = tier.buckets[index].size();
    Chunk* const chunks = tier.buckets[index].release();

    std::size_t crowded = kCrowdedBucket;
    if (index == last) {
      --tiers_end_;
      crowded = tier_count() == 0 ? kHeapOnly / 2 : kCrowdedHeap;
    }
    if (count == 0 ||
        (count > crowded && spread(chunks, count, index == last ? kMeanFromLastBucket : kMeanFromOtherBucket)))
      continue;
    sort(chunks, count);
    break;
  }
  return *cursor_->event;
}

bool EventQueue::spread(Chunk* chunks, std::size_t count, std::size_t per_bucket) {
  if (tier_count() == kMaxTiers) return false;
  Time least = kNever;
  Time most = 0;
  for (const Chunk* chunk = chunks; chunk != nullptr; chunk = chunk->next) {
    for (const Event& event : chunk->events()) {
      least = std::min(least, event.key.time);
      most = std::max(most, event.key.time);
    }
  }
  // Equal times cannot be spread, but with no tier above, later events still need one to wait in.
  if (least == most && tier_count() != 0) return false;

  const std::size_t buckets = least == most ? 1 : std::clamp(count / per_bucket, kMinBuckets, kMaxBuckets);
  const double scale = least == most ? kFinestScale : static_cast<double>(buckets) / (most - least);
  Tier& tier = add_tier(least, std::min(scale, kFinestScale), buckets);
  while (chunks != nullptr) {
    __builtin_prefetch(chunks->next);
    for (const Event& event : chunks->events()) tier.bucket_at(tier.place(event.key.time)).add(event, pool_);
    pool_.give(std::exchange(chunks, chunks->next));
  }
  return true;
}

void EventQueue::sort(Chunk* chunks, std::size_t count) {
  if (unsorted_.size() < count) {
    unsorted_.resize(count);
    sorted_.resize(count + kLookahead + 1);
  }
  std::uint64_t least = UINT64_MAX;
  std::uint64_t most = 0;
  SortItem* item = unsorted_.data();
  for (const Chunk* chunk = chunks; chunk != nullptr; chunk = chunk->next) {
    __builtin_prefetch(chunk->next);
    for (const Event& event : chunk->events()) {
      const auto bits = std::bit_cast<std::uint64_t>(event.key.time);
      least = std::min(least, bits);
      most = std::max(most, bits);
      *item++ = {bits, &event};
    }
  }
  key_sort_({unsorted_.data(), count}, sorted_.data(), least, most);
  std::fill_n(sorted_.data() + count, kLookahead + 1, SortItem{0, &none_});
  reached_ = chunks;
  sorted_count_ = count;
  cursor_ = sorted_.data();
}

void EventQueue::unsort_into(EventBag& bag) {
  for (; cursor_->event != &none_; ++cursor_) bag.add(*cursor_->event, pool_);
  for (const Event& event : late_) bag.add(event, pool_);
  late_.clear();
  drop_sorted();
}

void EventQueue::drop_sorted() {
  while (reached_ != nullptr) pool_.give(std::exchange(reached_, reached_->next));
  std::fill_n(sorted_.data(), kLookahead + 1, SortItem{0, &none_});
  sorted_count_ = 0;
  cursor_ = sorted_.data();
}

EventQueue::Tier& EventQueue::add_tier(double start, double buckets_per_time, std::size_t last) {
  Tier& tier = *tiers_end_++;
  tier.start = start;
  tier.buckets_per_time = buckets_per_time;
  tier.unreached = 0;
  tier.last = static_cast<double>(last);
  if (tier.buckets.size() <= last) tier.buckets.resize(last + 1);
  return tier;
}

Chunk* EventQueue::release_all() {
  EventBag front;
  unsort_into(front);
  Chunk* all = front.release();
  for (; tier_count() != 0; --tiers_end_) {
    for (EventBag& bucket : tiers_end_[-1].buckets) {
      for (Chunk* chunk = bucket.release(); chunk != nullptr;) {
        Chunk* const rest = std::exchange(chunk->next, all);
        all = std::exchange(chunk, rest);
      }
    }
  }
  size_ = 0;
  return all;
}

}  // namespace tw::engine
