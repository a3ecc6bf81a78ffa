#include "engine/worker/lp_table.hpp"

#include <algorithm>
#include <bit>
#include <new>

#include "engine/host/sizes.hpp"
#include "engine/lp/type_names.hpp"
#include "engine/worker/history.hpp"

namespace tw::engine {
namespace {

constexpr int kGroupBits = 12;

int group_shift_for(LpId lps) {
  return std::max(0, static_cast<int>(std::bit_width(std::max(lps, 1U) - 1)) - kGroupBits);
}

}  // namespace

IdRange ids_of_rank(LpId lps, int rank, int ranks) {
  const auto first_of = [&](int each) {
    const auto parts = static_cast<std::uint64_t>(ranks);
    return static_cast<LpId>((std::uint64_t{lps} * static_cast<std::uint64_t>(each) + parts - 1) / parts);
  };
  return {first_of(rank), first_of(rank + 1) - first_of(rank)};
}

LpTable::LpTable(const detail::Population& population, IdRange ids, const Settings& settings, MemoryBudget& budget)
    : population_(population),
      ids_(ids),
      budget_(budget),
      group_shift_(group_shift_for(ids.count)),
      groups_(ids.count == 0 ? 0 : ((ids.count - 1) >> group_shift_) + 1),
      space_(settings, groups_, budget),
      handled_by_all_(event_types().size(), 1),
      work_ns_(groups_) {
  for (const detail::LpType& type : population.types()) {
    const std::size_t offset = round_up(LpRecord::kHeaderBytes, type.alignment);
    layouts_.push_back({offset, round_up(offset + type.size, 16), std::max<std::size_t>(type.alignment, 16)});
    most_handlers_ = std::max(most_handlers_, type.handlers.size());
    std::vector<bool>& handled = handled_.emplace_back(event_types().size());
    for (const auto& handler : type.handlers) handled[handler.event_type] = true;
    for (std::size_t event = 0; event < handled.size(); ++event) handled_by_all_[event] &= handled[event] ? 1 : 0;
  }
  for (const auto& block : population.blocks()) {
    if (!run_types_.empty() && run_types_.back() == block.type) continue;
    run_starts_.push_back(block.first);
    run_types_.push_back(block.type);
  }

  if (!budget.try_charge(ids.count * sizeof(LpRecord))) throw std::bad_alloc();
  // An empty queue names the first id, so there is a record even where there is no LP.
  records_ = Mapping{std::max(ids.count, 1U) * sizeof(LpRecord)};
  histories_ = Mapping{ids.count * sizeof(void*), Mapping::Use::sparse};
  durations_ = Mapping{ids.count * most_handlers_ * sizeof(float), Mapping::Use::sparse};
}

LpTable::~LpTable() {
  for (LpId lp = ids_.first; lp != ids_.end(); ++lp) {
    if (record(lp).has_history) close_history(lp);
  }
  budget_.release(ids_.count * sizeof(LpRecord));
}

History& LpTable::open_history(LpId lp) {
  LpRecord& its = record(lp);
  if (!its.has_history) {
    histories_.data<History*>()[lp - ids_.first] =
        new History(space_.open(group_of(lp), its.state, layout(its.type).block_bytes));
    its.has_history = true;
    budget_.charge(sizeof(History));
  }
  return history(lp);
}

void LpTable::close_history(LpId lp) {
  Account account{budget_};
  history(lp).forget(account);
  history(lp).memory().clear();
  delete &history(lp);
  record(lp).has_history = false;
  account.release(sizeof(History));
}

bool LpTable::handles(LpId lp, std::uint16_t event_type) const {
  const auto run = std::ranges::upper_bound(run_starts_, lp) - run_starts_.begin() - 1;
  return handled_[run_types_[static_cast<std::size_t>(run)]][event_type];
}

std::uint32_t LpTable::assign(const std::vector<std::uint32_t>& boundaries) {
  const bool first_time = boundaries_.empty();
  boundaries_ = boundaries;
  owners_.resize(groups_);
  std::uint32_t moved = 0;
  for (std::size_t worker = 0; worker + 1 < boundaries.size(); ++worker) {
    for (std::uint32_t group = boundaries[worker]; group < boundaries[worker + 1]; ++group) {
      if (!first_time && owners_[group] == worker) continue;
      owners_[group] = static_cast<std::uint16_t>(worker);
      space_.assign(group, static_cast<int>(worker));
      ++moved;
    }
  }
  return moved;
}

IdRange LpTable::ids_of_worker(int worker) const {
  const auto first_of = [&](int each) {
    const std::size_t index = std::min(static_cast<std::size_t>(each), boundaries_.size() - 1);
    return static_cast<LpId>(std::min<std::uint64_t>(std::uint64_t{boundaries_[index]} << group_shift_, ids_.count));
  };
  return {ids_.first + first_of(worker), first_of(worker + 1) - first_of(worker)};
}

}  // namespace tw::engine
