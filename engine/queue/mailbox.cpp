#include "engine/queue/mailbox.hpp"

#include <mutex>

namespace tw::engine {

void Mailbox::push(Batch& batch) {
  const std::size_t count = batch.events_.size();
  Chunk* const first = batch.events_.release();
  Chunk* last = first;
  while (last->next != nullptr) last = last->next;
  const Key least = std::exchange(batch.least_, kLastKey);

  const std::scoped_lock held{lock_};
  last->next = std::exchange(chunks_, first);
  lower(least_waiting_, least);
  lower(least_in_scan_, least);
  least_time_.store(least_waiting_.time, std::memory_order_relaxed);
  waiting_.store(waiting() + count, std::memory_order_relaxed);
}

Chunk* Mailbox::take() {
  const std::scoped_lock held{lock_};
  lower(minimum_.floor, std::exchange(least_waiting_, kLastKey));
  least_time_.store(kNever, std::memory_order_relaxed);
  waiting_.store(0, std::memory_order_relaxed);
  return std::exchange(chunks_, nullptr);
}

void Mailbox::publish(const LocalMinimum& minimum) {
  const std::scoped_lock held{lock_};
  const Time least_delay = std::min(minimum_.least_delay, minimum.least_delay);
  minimum_ = minimum;
  minimum_.least_delay = least_delay;
  lower(least_in_scan_, minimum.floor);
  version_.store(version() + 1, std::memory_order_relaxed);
}

void Mailbox::begin_scan() {
  const std::scoped_lock held{lock_};
  least_in_scan_ = std::min(minimum_.floor, least_waiting_);
}

LocalMinimum Mailbox::end_scan() {
  const std::scoped_lock held{lock_};
  LocalMinimum seen = minimum_;
  seen.floor = least_in_scan_;
  minimum_.least_delay = kNever;
  return seen;
}

}  // namespace tw::engine
