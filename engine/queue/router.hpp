// Takes one worker's messages to its own queue, another worker's mailbox, or the rank's outbox.
#pragma once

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

  void route(const Event& event) {
    const int owner = partition_.worker_of(event.destination);
    if (owner == worker_) {
      pending_.push(event);
      return;
    }
    const std::size_t to = owner == Partition::kOtherRank ? batches_.size() - 1 : static_cast<std::size_t>(owner);
    if (batches_[to].empty()) unflushed_.push_back(to);
    batches_[to].add(event, pool_);
  }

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
  int worker_;
  const Partition& partition_;
  PendingSet& pending_;
  ChunkPool& pool_;
  std::deque<Mailbox>& mailboxes_;
  std::vector<Batch> batches_;
  std::vector<std::size_t> unflushed_;
};

}  // namespace tw::engine
