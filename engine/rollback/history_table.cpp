#include "engine/rollback/history_table.hpp"

#include "preempt/address_sanitizer.hpp"

namespace tw::engine {

HistoryTable::HistoryTable(const LpTable& lps, StateSpace& space, MemoryBudget& budget)
    : lps_(lps),
      entries_(lps.partition().slots() * sizeof(void*), Mapping::Use::sparse),
      space_(space),
      budget_(budget) {}

HistoryTable::~HistoryTable() {
  for_each_id(lps_.partition().local_ids(), [&](LpId lp) {
    if (find(lp) != nullptr) space_.kept() ? preempt::leak(find(lp)) : close(lp);
  });
}

History& HistoryTable::open(LpId lp) {
  LpRecord& record = lps_.record(lp);
  if (!record.has_history) {
    *entry(lp) =
        new History(space_.open(lps_.partition().group_of(lp), record.state, lps_.layout(record.type).block_bytes));
    record.has_history = true;
    budget_.charge(sizeof(History));
  }
  return of(lp);
}

// A history is a chain of pointers, so each link is fetched some events after the one that holds its address.
void HistoryTable::prefetch(const PendingSet& pending) const {
  const auto ahead = [&](std::size_t distance) -> const History* {
    const Event& event = pending.upcoming(distance);
    // Past its end the queue names an LP that may be another worker's.
    return event.key.time != kNever ? find(event.destination) : nullptr;
  };
  engine::prefetch(entry(pending.upcoming(EventQueue::kLookahead).destination), sizeof(void*));
  if (const History* history = ahead(10)) engine::prefetch(history, sizeof(History));
  if (const History* history = ahead(6)) history->prefetch_lists();
  if (const History* history = ahead(2)) history->prefetch_checkpoints();
}

void HistoryTable::close(LpId lp) {
  Account account{budget_};
  of(lp).forget(account);
  of(lp).memory().clear();
  delete &of(lp);
  lps_.record(lp).has_history = false;
  account.release(sizeof(History));
}

}  // namespace tw::engine
