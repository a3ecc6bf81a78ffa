#include "engine/queue/mailbox.hpp"

#include "engine/host/prefetch.hpp"
#include "nic-offload/spin_lock.hpp"

// Each access that another thread can come between is a function of its own, since the simulated cluster switches
// threads on the way into and out of the functions of this file.

namespace tw::engine {
namespace {

/// No event at that time is below this.
Key first_key_at(Time time) { return time == kNever ? kLastKey : Key{time, 0, 0, 0}; }

}  // namespace

void ScanCounter::begin_scan() { scans_.store(scans_.load(std::memory_order_relaxed) + 1); }
std::uint64_t ScanCounter::current() const { return scans_.load(); }

void Mailbox::push(Batch& batch) {
  waiting_.fetch_add(batch.events_.size(), std::memory_order_relaxed);
  link(batch.events_.release());
  lower_least_time(std::exchange(batch.least_, kLastKey).time);
}

void Mailbox::link(Chunk* first) {
  Chunk* last = first;
  while (last->next != nullptr) last = last->next;
  last->next = chunks_.load(std::memory_order_relaxed);
  // The owner only ever takes the whole stack, so there is no ABA.
  while (!chunks_.compare_exchange_weak(last->next, first)) {
  }
}

void Mailbox::lower_least_time(Time time) {
  for (Time least = least_time_.load(); time < least && !least_time_.compare_exchange_weak(least, time);) {
  }
}

Chunk* Mailbox::take() {
  // A chunk that is linked after the second step has its time entered after the first, so none waits unseen.
  Time least = least_time();
  do {
    lower_floor(first_key_at(least));
  } while (!clear_least_time(least));
  waiting_.store(0, std::memory_order_relaxed);
  return chunks_.exchange(nullptr);
}

bool Mailbox::clear_least_time(Time& least) { return least_time_.compare_exchange_strong(least, kNever); }

void Mailbox::lower_floor(const Key& key) {
  if (own_.minimum.floor <= key && own_.floor_at_scan <= key) return;
  lower(own_.minimum.floor, key);
  lower(own_.floor_at_scan, key);
  record_.post(own_);
}

void Mailbox::publish(const LocalMinimum& minimum) {
  const std::uint64_t scan = scans_.current();
  if (std::exchange(own_.scan, scan) != scan) own_.floor_at_scan = own_.minimum.floor;
  // A delay stays until a whole scan has begun and ended since, or a shorter one comes. The next scan does not count,
  // since it may pass before the record is posted.
  const Time kept = scan < own_delay_scan_ + 3 ? own_.minimum.least_delay : kNever;
  own_.minimum = minimum;
  if (minimum.least_delay < kept) {
    own_delay_scan_ = scan;
    ++own_.delays;
  } else {
    own_.minimum.least_delay = kept;
  }
  record_.post(own_);
}

void Mailbox::prefetch() const {
  __builtin_prefetch(&least_time_);
  engine::prefetch(&record_, sizeof record_);
}

Time Mailbox::read_least_time() const { return least_time_.load(); }

LocalMinimum Mailbox::scan(Sight& sight) const {
  // This is read first: mail that has been taken since is then in the floor.
  const Time waiting = read_least_time();
  Record record;
  std::uint64_t version = 1;
  nic::spin_until([&] { return record_.read(version, record); });

  LocalMinimum seen = record.minimum;
  const bool published_during_scan = record.scan == scans_.current();
  if (published_during_scan) lower(seen.floor, record.floor_at_scan);
  // A floor that this scan could not use is still news. No record has version 0.
  sight.version = seen.floor < record.minimum.floor ? 0 : version;
  lower(seen.floor, first_key_at(waiting));
  if (std::exchange(sight.delays, record.delays) == record.delays) seen.least_delay = kNever;
  return seen;
}

}  // namespace tw::engine
