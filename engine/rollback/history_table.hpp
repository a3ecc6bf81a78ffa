// The histories of one rank's LPs.
#pragma once

#include <atomic>

#include "engine/lp/lp_table.hpp"
#include "engine/queue/pending_set.hpp"
#include "engine/rollback/history.hpp"
#include "engine/state/state_space.hpp"

namespace tw::engine {

/// An LP gets a history, and with it an arena, when it first allocates or is first checkpointed. Only the worker that
/// owns the LP uses it.
class HistoryTable {
 public:
  HistoryTable(const LpTable& lps, StateSpace& space, MemoryBudget& budget);
  HistoryTable(const HistoryTable&) = delete;
  HistoryTable& operator=(const HistoryTable&) = delete;
  ~HistoryTable();

  // Only where the LP's record says that it has one. The second is `of(lp).memory()` with one cache miss fewer.
  [[nodiscard]] History& of(LpId lp) const { return *entry(lp).history; }
  [[nodiscard]] LpMemory& memory_of(LpId lp) const { return *entry(lp).memory; }
  /// Null if the LP has none.
  [[nodiscard]] History* find(LpId lp) const { return lps_.record(lp).has_history ? entry(lp).history : nullptr; }
  /// In a pause: whether any LP has ever had one. If not, there is no need to walk them all.
  [[nodiscard]] bool was_used() const { return used_.load(std::memory_order_relaxed); }
  /// Makes the history if there is none yet.
  History& open(LpId lp);
  /// Frees the LP's arena with its history.
  void close(LpId lp);
  /// Asks for the arenas of `running`, which has a history, and of the queue's next events. Logged events need their
  /// histories too.
  void prefetch(LpId running, const PendingSet& pending, bool logged) const;

 private:
  struct Entry {
    History* history;
    LpMemory* memory;
  };

  [[nodiscard]] Entry& entry(LpId lp) const {
    return entries_.data<Entry>()[static_cast<std::size_t>(lps_.partition().slot_of(lp))];
  }

  const LpTable& lps_;
  Mapping entries_;
  StateSpace& space_;
  MemoryBudget& budget_;
  /// Relaxed: the pause orders it.
  std::atomic<bool> used_{false};
};

}  // namespace tw::engine
