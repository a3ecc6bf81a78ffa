#include "engine/lp/partition.hpp"

#include <algorithm>
#include <bit>

namespace tw::engine {
namespace {

/// A rank has at most 2^12 groups.
constexpr int kGroupBits = 12;

int group_shift_for(LpId slots) {
  return std::max(0, static_cast<int>(std::bit_width(std::max(slots, 1U) - 1)) - kGroupBits);
}

IdRange block_of_rank(LpId lps, int rank, int ranks) {
  const auto first_of = [&](int each) {
    const auto parts = static_cast<std::uint64_t>(ranks);
    return static_cast<LpId>((std::uint64_t{lps} * static_cast<std::uint64_t>(each) + parts - 1) / parts);
  };
  return {first_of(rank), first_of(rank + 1) - first_of(rank)};
}

std::vector<IdRange> sorted_and_joined(std::vector<IdRange> ranges) {
  std::ranges::sort(ranges, {}, &IdRange::first);
  std::vector<IdRange> joined;
  for (const IdRange& range : ranges) {
    if (!joined.empty() && joined.back().end() == range.first) {
      joined.back().count += range.count;
    } else {
      joined.push_back(range);
    }
  }
  return joined;
}

}  // namespace

Partition::Partition(LpId lps, int rank, int ranks, std::span<const LpId> positions)
    : positions_(positions.empty() ? nullptr : positions.data()),
      local_(block_of_rank(lps, rank, ranks)),
      group_shift_(group_shift_for(local_.count)),
      lps_(lps),
      ranks_(ranks),
      ids_(positions.empty() ? 0 : local_.count) {
  assignment_.worker_of_group.resize(local_.count == 0 ? 0 : ((local_.count - 1) >> group_shift_) + 1);
  for (LpId id = 0; id < positions.size(); ++id) {
    if (local_.contains(positions[id])) ids_[positions[id] - local_.first] = id;
  }
}

template <class Wanted>
std::vector<IdRange> Partition::ids_of_groups(Wanted wanted) const {
  std::vector<IdRange> ranges;
  for (std::uint32_t group = 0; group < groups(); ++group) {
    if (!wanted(group)) continue;
    const std::uint32_t first = group << group_shift_;
    const std::uint32_t count = std::min(1U << group_shift_, slots() - first);
    if (ids_.empty()) {
      ranges.push_back({id_in(first), count});
    } else {
      for (const LpId id : std::span{ids_}.subspan(first, count)) ranges.push_back({id, 1});
    }
  }
  return sorted_and_joined(std::move(ranges));
}

std::vector<IdRange> Partition::ids_of_worker(int worker) const {
  return ids_of_groups([&](std::uint32_t group) { return assignment_.worker_of_group[group] == worker; });
}

std::vector<IdRange> Partition::local_ids() const {
  return ids_of_groups([](std::uint32_t /*group*/) { return true; });
}

}  // namespace tw::engine
