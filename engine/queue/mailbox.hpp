// Batches of events on their way to one thread, and that thread's share of GVT.
#pragma once

#include <atomic>
#include <cstdint>

#include "engine/job/profile.hpp"
#include "engine/queue/chunk.hpp"
#include "engine/queue/sequence_lock.hpp"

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
  /// Of its messages to other workers. A scan sees each such figure at most once. It is a hint: an owner that loses its
  /// core while it publishes may lose one.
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
  [[nodiscard]] std::size_t size() const { return events_.size(); }
  [[nodiscard]] const Key& least() const { return least_; }

 private:
  friend class Mailbox;
  EventBag events_;
  Key least_ = kLastKey;
};

/// Numbers the scans of one rank's mailboxes.
class alignas(64) ScanCounter {
 public:
  void begin_scan();
  [[nodiscard]] std::uint64_t current() const;

 private:
  std::atomic<std::uint64_t> scans_{0};
};

/// A sender raises its own floor only after it has pushed, and the owner lowers its floor before it takes. So at every
/// instant each unprocessed message is covered by some mailbox. An observer cannot read them all in one instant, so it
/// begins a scan, and each mailbox gives a value from no later than that: an owner that publishes during a scan keeps
/// its earlier floor beside the new one. The observer writes nothing here, and no owner has to take part.
///
/// The atomics that name no order are sequentially consistent. Of a sender that pushes and then reads the scan's
/// number, and an observer that changes that number and then reads the mailbox, at least one must see the other.
class alignas(128) Mailbox {
 public:
  /// What the observer remembers of one mailbox.
  struct Sight {
    std::uint64_t version = 0;
    std::uint64_t delays = 0;
  };

  explicit Mailbox(const ScanCounter& scans) : scans_(scans) { record_.post(own_); }
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;

  /// Empties the batch.
  void push(Batch& batch);
  /// The least timestamp waiting, or `kNever`. Relaxed: GVT's results and the card's fences order it where that
  /// matters.
  [[nodiscard]] Time least_time() const { return least_time_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool empty() const { return least_time() == kNever; }
  /// About how many events wait.
  [[nodiscard]] std::size_t waiting() const { return waiting_.load(std::memory_order_relaxed); }

  /// By the owner, who returns the chunks to their pools when it has read them, and must then publish.
  Chunk* take();
  void publish(const LocalMinimum& minimum);

  // By the observer.
  void prefetch() const;
  /// Whether the owner has published anything that that scan did not count.
  [[nodiscard]] bool has_changed(const Sight& sight) const { return record_.version() != sight.version; }
  LocalMinimum scan(Sight& sight) const;

 private:
  struct Record {
    LocalMinimum minimum;
    /// The scan during which the owner last published, and its floor when that began.
    std::uint64_t scan = 0;
    Key floor_at_scan = kLastKey;
    /// How many figures `minimum.least_delay` has held.
    std::uint64_t delays = 0;
  };

  void link(Chunk* first);
  void lower_least_time(Time time);
  bool clear_least_time(Time& least);
  [[nodiscard]] Time read_least_time() const;
  void lower_floor(const Key& key);

  const ScanCounter& scans_;

  // Senders write these.
  alignas(64) std::atomic<Chunk*> chunks_{nullptr};
  std::atomic<Time> least_time_{kNever};
  std::atomic<std::size_t> waiting_{0};

  SequenceLock<Record> record_;
  // The owner's copy.
  Record own_;
  std::uint64_t own_delay_scan_ = 0;
};

}  // namespace tw::engine
