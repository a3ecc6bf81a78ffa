#include "engine/rollback/history_table.hpp"

#include "preempt/address_sanitizer.hpp"

namespace tw::engine {

HistoryTable::HistoryTable(const LpTable& lps, StateSpace& space, MemoryBudget& budget)
    : lps_(lps),
      entries_(lps.partition().slots() * sizeof(Entry), Mapping::Use::sparse),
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
    auto* const history =
        new History(space_.open(lps_.partition().group_of(lp), record.state, lps_.layout(record.type).block_bytes));
    entry(lp) = {history, &history->memory()};
    record.has_history = true;
    if (!was_used()) used_.store(true, std::memory_order_relaxed);
    budget_.charge(sizeof(History));
  }
  return of(lp);
}

// A history is a chain of pointers, so each link is fetched some events after the one that holds its address.
void HistoryTable::prefetch(LpId running, const PendingSet& pending, bool logged) const {
  const auto ahead = [&](std::size_t distance) -> const Entry* {
    const Event& event = pending.upcoming(distance);
    // Past its end the queue names an LP that may be another worker's.
    const bool has_one =
        event.key.time != kNever && event.key.kind() == Kind::event && find(event.destination) != nullptr;
    return has_one ? &entry(event.destination) : nullptr;
  };
  const auto first_links = [&](const Entry& each) {
    engine::prefetch(each.memory, sizeof(Arena) + sizeof(void*));
    if (logged) engine::prefetch(each.history, sizeof(History));
  };
  const auto second_links = [&](const Entry& each) {
    each.memory->prefetch_allocator();
    if (logged) each.history->prefetch_lists();
  };

  // An event that came with little or no delay was never far enough ahead. Its misses can at least overlap.
  __builtin_prefetch(lps_.record(running).state, 1);
  first_links(entry(running));
  __builtin_prefetch(&entry(pending.upcoming(EventQueue::kLookahead).destination));
  if (const Entry* each = ahead(8)) first_links(*each);
  if (const Entry* each = ahead(3)) second_links(*each);
  second_links(entry(running));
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
