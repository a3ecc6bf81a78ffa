// One worker's share of the cut that a run returns to when a safe window proves wrong.
#pragma once

#include <cstddef>
#include <vector>

#include "engine/host/mapping.hpp"
#include "engine/output/committed_totals.hpp"
#include "engine/queue/router.hpp"
#include "engine/rollback/history_table.hpp"

namespace tw::engine {

/// A copy of the worker's LPs, pending events and totals. It stays good when LPs move between the workers of the rank.
/// An LP that has an arena keeps its copy as its only checkpoint, so whatever drops checkpoints must `drop` this too.
///
/// Every call is made in a pause.
class RecoveryPoint {
 public:
  RecoveryPoint(LpTable& lps, HistoryTable& histories, Account& account)
      : lps_(lps), histories_(histories), account_(account) {}
  RecoveryPoint(const RecoveryPoint&) = delete;
  RecoveryPoint& operator=(const RecoveryPoint&) = delete;
  ~RecoveryPoint() { drop(); }

  /// Replaces the last copy. No LP may be stale or have a logged event. Returns false if there is no room, and the
  /// caller must then drop all checkpoints.
  [[nodiscard]] bool save(const std::vector<IdRange>& ids, PendingSet& pending, const CommittedTotals& totals);
  /// Puts the LPs and totals back, and sends the events to their LPs' present owners. The copy is kept.
  void restore(Router& router, CommittedTotals& totals);
  void drop();

 private:
  [[nodiscard]] std::size_t block_bytes(LpId lp) const { return lps_.layout(lps_.record(lp).type).block_bytes; }
  [[nodiscard]] bool make_room(std::size_t bytes);

  LpTable& lps_;
  HistoryTable& histories_;
  Account& account_;

  std::vector<IdRange> ids_;
  /// For each of `ids_`, whether it had an arena.
  std::vector<bool> had_arena_;
  /// The fixed blocks of the other LPs, and then each event's head and payload.
  Mapping bytes_;
  std::size_t events_ = 0;
  CommittedTotals totals_;
};

}  // namespace tw::engine
