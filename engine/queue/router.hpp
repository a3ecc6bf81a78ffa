// Takes one worker's messages to its own queue, another worker's mailbox, or the rank's outbox.
#pragma once

#include <array>
#include <deque>
#include <vector>

#include "engine/lp/partition.hpp"
#include "engine/queue/mailbox.hpp"
#include "engine/queue/pending_set.hpp"
#include "nic-offload/control_program.hpp"

namespace tw::engine {

class Router {
 public:
  /// `mailboxes` has one for each worker, then the outbox.
  Router(int worker, const Partition& partition, PendingSet& pending, ChunkPool& pool, std::deque<Mailbox>& mailboxes)
      : worker_(worker),
        partition_(partition),
        pending_(pending),
        pool_(pool),
        mailboxes_(mailboxes),
        batches_(mailboxes.size()) {}

  /// For what an event at time `now` has sent.
  void send(const Event& event, const Time& now) {
    const int owner = partition_.worker_of(event.destination);
    if (owner == worker_) return pending_.push(event);
    least_delay_ = std::min(least_delay_, event.key.time - now);
    count_and_batch(event, owner);
  }
  /// For an anti-message, and for what a constructor has sent.
  void route(const Event& event) {
    const int owner = partition_.worker_of(event.destination);
    owner == worker_ ? pending_.push(event) : count_and_batch(event, owner);
  }
  /// For a pending message of this rank, whose LP may have changed workers.
  void forward(const Event& message) {
    const int owner = partition_.worker_of(message.destination);
    owner == worker_ ? pending_.push(message) : batch(message, static_cast<std::size_t>(owner));
  }
  /// After LPs have changed workers: sends each pending message to its LP's new owner.
  void forward_pending() {
    pending_.drain([&](const Event& message) { forward(message); });
    flush(nullptr);
  }

  /// The least delay of what events have sent to other workers since the last call.
  Time take_least_delay() { return std::exchange(least_delay_, kNever); }
  /// The events that it has taken to other workers of the rank, and to other ranks, less those revoked.
  [[nodiscard]] std::uint64_t between_workers() const { return static_cast<std::uint64_t>(crossings_[0]); }
  [[nodiscard]] std::uint64_t between_ranks() const { return static_cast<std::uint64_t>(crossings_[1]); }

  [[nodiscard]] bool flushed() const { return unflushed_.empty(); }

  /// Delivers every batch. With a `card`, also checks each against the event that its receiver is running.
  void flush(nic::ControlProgram* card) {
    for (const std::size_t to : unflushed_) {
      const Time least = batches_[to].least().time;
      mailboxes_[to].push(batches_[to]);
      if (card != nullptr && to + 1 < batches_.size()) card->port(static_cast<int>(to)).check(least);
    }
    unflushed_.clear();
  }

 private:
  void count_and_batch(const Event& event, int owner) {
    const bool remote = owner == Partition::kOtherRank;
    // What leaves a worker is an event or its anti-message, and the two cancel out.
    crossings_[remote ? 1 : 0] += event.key.kind() == Kind::event ? 1 : -1;
    batch(event, remote ? batches_.size() - 1 : static_cast<std::size_t>(owner));
  }
  void batch(const Event& event, std::size_t to) {
    if (batches_[to].empty()) unflushed_.push_back(to);
    batches_[to].add(event, pool_);
  }

  int worker_;
  const Partition& partition_;
  PendingSet& pending_;
  ChunkPool& pool_;
  std::deque<Mailbox>& mailboxes_;
  std::vector<Batch> batches_;
  std::vector<std::size_t> unflushed_;
  std::array<std::int64_t, 2> crossings_{};
  Time least_delay_ = kNever;
};

}  // namespace tw::engine
