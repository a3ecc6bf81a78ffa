#include "engine/lp/lp_table.hpp"

#include <algorithm>
#include <new>

#include "engine/host/sizes.hpp"
#include "engine/lp/type_names.hpp"

namespace tw::engine {

LpTable::LpTable(const detail::Population& population, Partition partition, MemoryBudget& budget)
    : partition_(std::move(partition)),
      population_(population),
      budget_(budget),
      work_ns_(partition_.groups()),
      handled_by_all_(event_types().size(), 1) {
  for (const detail::LpType& type : population.types()) {
    const std::size_t offset = round_up(LpRecord::kHeaderBytes, type.alignment);
    layouts_.push_back({offset, round_up(offset + type.size, 16), std::max<std::size_t>(type.alignment, 16)});
    durations_per_lp_ = std::max(durations_per_lp_, type.handlers.size());
    std::vector<std::uint8_t>& handled = handled_.emplace_back(event_types().size());
    for (const auto& handler : type.handlers) handled[handler.event_type] = 1;
    for (std::size_t event = 0; event < handled.size(); ++event) handled_by_all_[event] &= handled[event] ? 1 : 0;
  }
  for (const auto& block : population.blocks()) {
    if (!run_types_.empty() && run_types_.back() == block.type) continue;
    run_starts_.push_back(block.first);
    run_types_.push_back(block.type);
  }

  const std::size_t slots = partition_.slots();
  if (!budget.try_charge(slots * sizeof(LpRecord))) throw std::bad_alloc();
  records_ = Mapping{slots * sizeof(LpRecord)};
  // Where groups are too short to fill a cache line, each LP gets whole ones. Short events never touch them.
  constexpr std::size_t kPerLine = 64 / sizeof(float);
  if (slots < kPerLine * partition_.groups()) durations_per_lp_ = round_up(durations_per_lp_, kPerLine);
  durations_ = Mapping{slots * durations_per_lp_ * sizeof(float), Mapping::Use::sparse};
}

LpTable::~LpTable() { budget_.release(partition_.slots() * sizeof(LpRecord)); }

}  // namespace tw::engine
