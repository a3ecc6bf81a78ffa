// The past of an LP that allocates, or is too large to copy before every event.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "engine/host/account.hpp"
#include "engine/queue/payload.hpp"
#include "engine/rollback/checkpoint_interval.hpp"
#include "engine/state/lp_memory.hpp"

namespace tw::engine {

/// A history holds the LP's checkpoints, and every event since the oldest, with its payload. A rollback only shortens
/// the lists; the state is restored, and coasts forward, when the LP next runs. So an LP that is rolled back twice
/// coasts once, and coasting is preempted like any other part of an event.
class History {
 public:
  explicit History(std::unique_ptr<LpMemory> memory) : memory_(std::move(memory)) {}

  LpMemory& memory() { return *memory_; }

  /// Asks for what the next event will need.
  void prefetch_lists() const {
    __builtin_prefetch(events_.data() + events_.size(), 1);
    if (events_.size() - newest_checkpoint_ < interval_.events()) return;
    __builtin_prefetch(checkpoints_.data(), 1);
    memory_->prefetch_for_save();
  }

  /// Adds the event that is about to run.
  void append(const Event& event, Account& account) {
    if (events_.size() == events_.capacity()) [[unlikely]] {
      grow(account);
    }
    events_.push_back(event);
    payload_bytes_since_checkpoint_ += blob_bytes(event);
    interval_.note_event();
  }
  /// Takes back the last event; its payload is the caller's again.
  void undo_last();

  /// Whether the state must be restored before it is used.
  [[nodiscard]] bool stale() const { return stale_; }
  /// Restores the newest checkpoint, and returns how many events were appended since it.
  std::size_t restore();
  /// 1 is the last. Counted from the end, because `collect` may shorten the list while coasting is suspended.
  [[nodiscard]] const Event& recent(std::size_t age) const { return events_[events_.size() - age]; }

  /// Whether to save the state before the event just appended. `fixed_interval` is 0 to adapt.
  [[nodiscard]] bool checkpoint_due(std::uint32_t fixed_interval) const {
    if (checkpoints_.empty()) return true;
    const std::size_t since = events_.size() - 1 - newest_checkpoint_;
    if (fixed_interval != 0) return since >= fixed_interval;
    return since >= interval_.events() || (since != 0 && payload_bytes_since_checkpoint_ > state_bytes_);
  }
  /// Takes a checkpoint. Returns the bytes copied, or nothing if memory ran out.
  std::optional<std::size_t> checkpoint();
  void adapt_interval(const CheckpointInterval::Costs& costs) { interval_.adapt(costs, state_bytes_); }
  /// As of the last checkpoint.
  [[nodiscard]] std::size_t state_bytes() const { return state_bytes_; }

  /// Fossil collection: keeps the newest checkpoint that no rollback can pass, and what follows it.
  void collect(const Key& committed_below, Account& account);
  /// Whether `forget` would lose nothing that a rollback may need.
  [[nodiscard]] bool all_committed(const Key& committed_below) const {
    return !stale_ && (events_.empty() || events_.back().key < committed_below);
  }
  void forget(Account& account);

 private:
  void grow(Account& account);
  void drop_first_events(std::size_t count, Account& account);

  std::unique_ptr<LpMemory> memory_;
  std::vector<Event> events_;
  /// For each checkpoint, how many of `events_` had run when it was taken.
  std::vector<std::uint32_t> checkpoints_;
  std::size_t payload_bytes_since_checkpoint_ = 0;
  std::size_t state_bytes_ = 0;
  CheckpointInterval interval_;
  /// The last of `checkpoints_`, if there is one. Every event reads it, and the list is in another cache line.
  std::uint32_t newest_checkpoint_ = 0;
  bool stale_ = false;
};

}  // namespace tw::engine
