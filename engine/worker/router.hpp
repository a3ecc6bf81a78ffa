// A worker's outboxes.
#pragma once

#include <deque>
#include <vector>

#include "engine/queue/mailbox.hpp"
#include "engine/queue/pending_set.hpp"
#include "engine/worker/lp_table.hpp"
#include "nic-offload/control_program.hpp"

namespace tw::engine {

class Router {
 public:
  /// `mailboxes` has one for each worker, then the control program's.
  Router(const LpTable& lps, PendingSet& pending, ChunkPool& pool, std::deque<Mailbox>& mailboxes)
      : pending_(pending), lps_(lps), pool_(pool), mailboxes_(mailboxes), batches_(mailboxes.size()) {}

  void own(IdRange ids) { own_ = ids; }
  [[nodiscard]] IdRange own() const { return own_; }

  void route(const Event& event) {
    if (own_.contains(event.destination)) {
      pending_.push(event);
      return;
    }
    const std::size_t to = lps_.ids().contains(event.destination)
                               ? static_cast<std::size_t>(lps_.owner_of(event.destination))
                               : batches_.size() - 1;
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
  IdRange own_;
  PendingSet& pending_;
  const LpTable& lps_;
  ChunkPool& pool_;
  std::deque<Mailbox>& mailboxes_;
  std::vector<Batch> batches_;
  std::vector<std::size_t> unflushed_;
};

}  // namespace tw::engine
