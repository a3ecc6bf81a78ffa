// The histories of one rank's LPs.
#pragma once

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

  /// Only where the LP's record says that it has one.
  [[nodiscard]] History& of(LpId lp) const { return **entry(lp); }
  /// Null if the LP has none.
  [[nodiscard]] History* find(LpId lp) const { return lps_.record(lp).has_history ? *entry(lp) : nullptr; }
  /// Makes the history if there is none yet.
  History& open(LpId lp);
  /// Frees the LP's arena with its history.
  void close(LpId lp);
  /// Asks for the histories of the queue's next events.
  void prefetch(const PendingSet& pending) const;

 private:
  [[nodiscard]] History** entry(LpId lp) const {
    return entries_.data<History*>() + static_cast<std::size_t>(lps_.partition().slot_of(lp));
  }

  const LpTable& lps_;
  Mapping entries_;
  StateSpace& space_;
  MemoryBudget& budget_;
};

}  // namespace tw::engine
