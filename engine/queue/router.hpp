// Takes one worker's messages to its own queue, another worker's mailbox, or its channel's outbox.
#pragma once

#include <array>
#include <deque>
#include <vector>

#include "engine/lp/partition.hpp"
#include "engine/queue/mail_pools.hpp"
#include "engine/queue/mailbox.hpp"
#include "engine/queue/pending_set.hpp"
#include "nic-offload/control_program.hpp"

namespace tw::engine {

class Router {
 public:
  /// `all` begins with one for each of the `workers`, and has this worker's outbox at `outbox`.
  struct Mailboxes {
    std::deque<Mailbox>& all;
    std::size_t workers;
    std::size_t outbox;
  };

  /// `mail` is null unless memory is placed by NUMA node.
  Router(int worker, const Partition& partition, PendingSet& pending, ChunkPool& pool, MailPools* mail,
         const Mailboxes& mailboxes)
      : worker_(worker),
        partition_(partition),
        pending_(pending),
        mailboxes_(mailboxes),
        batches_(mailboxes.workers + 1),
        pools_(batches_.size(), &pool) {
    for (std::size_t to = 0; mail != nullptr && to < mailboxes.workers; ++to)
      pools_[to] = &mail->chunks_for(static_cast<int>(to), pool);
  }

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

  /// Whether nothing has been batched since the last `flush`.
  [[nodiscard]] bool flushed() const { return flushed_; }

  /// Delivers the batches. With a `card`, also checks each against the event that its receiver is running.
  ///
  /// Among many workers each batch would hold about one event. So there a short one waits to grow while no receiver
  /// can need it, which is while all of it is after `needed_through`.
  void flush(nic::ControlProgram* card, Time needed_through = kNever) {
    constexpr std::size_t kFewBatches = 4;
    const bool may_wait = unflushed_.size() > kFewBatches;
    std::erase_if(unflushed_, [&](std::size_t to) {
      Batch& batch = batches_[to];
      const Time least = batch.least().time;
      if (to == mailboxes_.workers) {
        mailboxes_.all[mailboxes_.outbox].push(batch);
        return true;
      }
      if (may_wait && least > needed_through && batch.size() < Chunk::kCapacity) return false;
      mailboxes_.all[to].push(batch);
      if (card != nullptr) card->port(static_cast<int>(to)).check(least);
      return true;
    });
    flushed_ = true;
  }

 private:
  void count_and_batch(const Event& event, int owner) {
    const bool remote = owner == Partition::kOtherRank;
    // What leaves a worker is an event or its anti-message, and the two cancel out.
    crossings_[remote ? 1 : 0] += event.key.kind() == Kind::event ? 1 : -1;
    batch(event, remote ? mailboxes_.workers : static_cast<std::size_t>(owner));
  }
  void batch(const Event& event, std::size_t to) {
    if (batches_[to].empty()) unflushed_.push_back(to);
    batches_[to].add(event, *pools_[to]);
    flushed_ = false;
  }

  int worker_;
  const Partition& partition_;
  PendingSet& pending_;
  Mailboxes mailboxes_;
  /// For each worker, and then for the outbox.
  std::vector<Batch> batches_;
  std::vector<ChunkPool*> pools_;
  std::vector<std::size_t> unflushed_;
  bool flushed_ = true;
  std::array<std::int64_t, 2> crossings_{};
  Time least_delay_ = kNever;
};

}  // namespace tw::engine
