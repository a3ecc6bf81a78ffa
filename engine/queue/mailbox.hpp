// Batches of events on their way to one thread, and that thread's share of GVT.
#pragma once

#include <atomic>
#include <cstdint>

#include "engine/job/profile.hpp"
#include "engine/queue/chunk.hpp"
#include "engine/queue/spin_lock.hpp"

namespace tw::engine {

/// A worker's share of GVT, as it last published it.
struct LocalMinimum {
  /// No event that it holds, and none that those can cause, is below this.
  Key floor = kLastKey;
  /// Its least failed or stopping event.
  Key halt = kLastKey;
  /// All its output below this has been handed over.
  Key output_floor = kLastKey;
  std::uint64_t committed = 0;
  std::uint64_t processed = 0;
  /// Of its messages to other workers. A scan sees each such figure once.
  Time least_delay = kNever;
  RunningTime running = {};
};

/// Events for one mailbox, gathered by their sender.
class Batch {
 public:
  void add(const Event& event, ChunkPool& pool) {
    events_.add(event, pool);
    if (event.key.time <= least_.time) lower(least_, event.key);
  }
  [[nodiscard]] bool empty() const { return events_.empty(); }
  [[nodiscard]] const Key& least() const { return least_; }

 private:
  friend class Mailbox;
  EventBag events_;
  Key least_ = kLastKey;
};

/// A sender raises its own floor only after it has pushed, and taking lowers the owner's floor in the same step. So
/// at every instant each unprocessed message is covered by some mailbox. An observer cannot read them all in one
/// instant, so it calls `begin_scan` on all and then `end_scan` on all: each then gives its least value over a
/// stretch of time, and all the stretches share the instant between the two passes. No owner has to take part.
class alignas(128) Mailbox {
 public:
  Mailbox() = default;
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;

  /// Empties the batch.
  void push(Batch& batch);
  /// The least timestamp waiting, or `kNever`. Relaxed: a hint, ordered where it matters by the card's fences.
  [[nodiscard]] Time least_time() const { return least_time_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool empty() const { return least_time() == kNever; }
  [[nodiscard]] std::size_t waiting() const { return waiting_.load(std::memory_order_relaxed); }

  /// By the owner, who returns the chunks to their pools when it has read them.
  Chunk* take();
  void publish(const LocalMinimum& minimum);
  /// Differs after each `publish`. Relaxed: it only saves the observer a scan that would find nothing new.
  [[nodiscard]] std::uint32_t version() const { return version_.load(std::memory_order_relaxed); }

  void begin_scan();
  LocalMinimum end_scan();

 private:
  SpinLock lock_;
  std::atomic<std::uint32_t> version_{0};
  std::atomic<Time> least_time_{kNever};
  std::atomic<std::size_t> waiting_{0};
  Chunk* chunks_ = nullptr;
  Key least_waiting_ = kLastKey;
  Key least_in_scan_ = kLastKey;
  LocalMinimum minimum_;
};

}  // namespace tw::engine
