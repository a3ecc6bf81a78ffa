#include "engine/lp/partition.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace tw::engine {
namespace {

/// A rank has about 2^12 groups at most.
constexpr int kGroupBits = 12;
/// Stripes of this many LPs share few cache lines with other workers' even in the order of their ids.
constexpr std::size_t kLongStripe = 32;

bool has_long_stripes(const Placement& placement) {
  const std::vector<std::uint32_t>& workers = placement.worker_of_unit;
  std::size_t stripes = 1;
  for (std::size_t unit = 1; unit < workers.size(); ++unit) stripes += workers[unit] != workers[unit - 1] ? 1 : 0;
  return stripes <= std::min((workers.size() << placement.unit_bits) / kLongStripe, std::size_t{1} << kGroupBits);
}

}  // namespace

Partition::Partition(LpId lps, const Layout& layout, const Placement& placement,
                     std::span<const std::uint32_t> hinted_groups)
    : lps_(lps), awake_ranks_(placement.ranks_in_use(layout.ranks, layout.threads)) {
  placement.is_blocks() ? divide_into_blocks(layout) : follow(placement, layout, hinted_groups);
  assign(Assignment{assignment_});
}

void Partition::divide_into_blocks(const Layout& layout) {
  const auto ranks = static_cast<std::uint64_t>(layout.ranks);
  for (std::uint64_t rank = 0; rank <= ranks; ++rank) rank_starts_.push_back((lps_ * rank + ranks - 1) / ranks);
  own_start_ = static_cast<LpId>(rank_starts_[static_cast<std::size_t>(layout.rank)]);
  end_id_ = static_cast<LpId>(rank_starts_[static_cast<std::size_t>(layout.rank) + 1]);
  slots_ = end_id_ - own_start_;
  common_offset_ = -own_start_;

  chunk_bits_ = std::max(0, static_cast<int>(std::bit_width(std::max(slots_, 1U) - 1)) - kGroupBits);
  const std::uint32_t chunks = slots_ == 0 ? 0 : ((slots_ - 1) >> chunk_bits_) + 1;
  const std::uint32_t workers = std::clamp(chunks, 1U, static_cast<std::uint32_t>(layout.threads));
  assignment_.active_workers = static_cast<int>(workers);
  for (std::uint32_t chunk = 0; chunk < chunks; ++chunk) {
    first_id_of_chunk_.push_back(own_start_ + (chunk << chunk_bits_));
    group_of_chunk_.push_back(static_cast<std::uint16_t>(chunk));
    assignment_.worker_of_group.push_back(static_cast<std::uint16_t>(chunk * workers / chunks));
  }
}

void Partition::follow(const Placement& placement, const Layout& layout, std::span<const std::uint32_t> hinted_groups) {
  unit_bits_ = chunk_bits_ = placement.unit_bits;
  end_id_ = lps_;
  const std::vector<std::uint32_t>& worker_of_unit = placement.worker_of_unit;
  const auto rank_of_unit = [&](std::size_t unit) { return static_cast<int>(worker_of_unit[unit]) / layout.threads; };

  rank_starts_.resize(static_cast<std::size_t>(layout.ranks) + 1);
  for (std::size_t unit = 0; unit < worker_of_unit.size(); ++unit) {
    rank_starts_[static_cast<std::size_t>(rank_of_unit(unit)) + 1] += std::uint64_t{1} << unit_bits_;
  }
  slots_ = static_cast<std::uint32_t>(
      std::min<std::uint64_t>(rank_starts_[static_cast<std::size_t>(layout.rank) + 1], UINT32_MAX));
  std::partial_sum(rank_starts_.begin(), rank_starts_.end(), rank_starts_.begin());
  own_start_ = static_cast<std::uint32_t>(rank_starts_[static_cast<std::size_t>(layout.rank)]);

  // Another rank orders its own units as it likes, so any place in its part will do for them here.
  offset_of_unit_.resize(worker_of_unit.size());
  for (std::size_t unit = 0; unit < worker_of_unit.size(); ++unit) {
    const auto first = static_cast<LpId>(unit << unit_bits_);
    offset_of_unit_[unit] =
        static_cast<std::uint32_t>(rank_starts_[static_cast<std::size_t>(rank_of_unit(unit))]) - own_start_ - first;
    if (rank_of_unit(unit) == layout.rank) first_id_of_chunk_.push_back(first);
  }

  const auto place_of = [&](LpId first) {
    return std::pair{placement.worker_of(first), hinted_groups.empty() ? first : hinted_groups[first]};
  };
  // Where one rank has all LPs, the order of their ids spares every event the table of offsets.
  if (awake_ranks_.size() > 1 || !hinted_groups.empty() || !has_long_stripes(placement))
    std::ranges::stable_sort(first_id_of_chunk_, {}, place_of);
  const std::size_t chunks_in_a_group = (first_id_of_chunk_.size() >> kGroupBits) + 1;
  std::size_t group_start = 0;
  assignment_.active_workers = layout.rank == 0 ? 1 : 0;
  for (std::size_t chunk = 0; chunk < first_id_of_chunk_.size(); ++chunk) {
    const LpId first = first_id_of_chunk_[chunk];
    offset_of_unit_[first >> unit_bits_] = static_cast<std::uint32_t>(chunk << chunk_bits_) - first;
    const auto [worker, hint] = place_of(first);
    const auto [last_worker, last_hint] = place_of(first_id_of_chunk_[chunk == 0 ? 0 : chunk - 1]);
    if (chunk == 0 || worker != last_worker || (chunk - group_start >= chunks_in_a_group && hint != last_hint)) {
      group_start = chunk;
      assignment_.worker_of_group.push_back(static_cast<std::uint16_t>(static_cast<int>(worker) % layout.threads));
      assignment_.active_workers = std::max(assignment_.active_workers, assignment_.worker_of_group.back() + 1);
    }
    group_of_chunk_.push_back(static_cast<std::uint16_t>(groups() - 1));
  }
  common_offset_ = offset_of_unit_.front();
  if (std::ranges::count(offset_of_unit_, common_offset_) == std::ssize(offset_of_unit_)) offset_of_unit_.clear();
}

int Partition::rank_of(LpId lp) const {
  const std::uint32_t place = index_of(lp) + own_start_;
  return static_cast<int>(std::ranges::upper_bound(rank_starts_, place) - rank_starts_.begin()) - 1;
}

void Partition::assign(Assignment assignment) {
  assignment_ = std::move(assignment);
  first_worker_has_all_ = assignment_.active_workers == 1 && awake_ranks_.size() == 1;
  block_bits_ = std::max(chunk_bits_, static_cast<int>(std::bit_width(std::max(slots_, 1U) - 1)) - kGroupBits);
  worker_of_block_.clear();
  for (std::size_t chunk = 0; chunk < group_of_chunk_.size(); ++chunk) {
    const std::uint16_t worker = assignment_.worker_of_group[group_of_chunk_[chunk]];
    if (chunk >> (block_bits_ - chunk_bits_) == worker_of_block_.size()) worker_of_block_.push_back(worker);
    if (worker_of_block_.back() != worker) worker_of_block_.back() = kSeveralWorkers;
  }
}

template <class Wanted>
std::vector<IdRange> Partition::ids_of_chunks(Wanted wanted) const {
  std::vector<LpId> firsts;
  for (std::size_t chunk = 0; chunk < first_id_of_chunk_.size(); ++chunk) {
    if (wanted(chunk)) firsts.push_back(first_id_of_chunk_[chunk]);
  }
  std::ranges::stable_sort(firsts);
  std::vector<IdRange> ranges;
  for (const LpId first : firsts) {
    if (ranges.empty() || ranges.back().end() != first) ranges.push_back({first, 0});
    ranges.back().count += std::min(1U << chunk_bits_, end_id_ - first);
  }
  return ranges;
}

std::vector<IdRange> Partition::ids_of_workers(int first, int end) const {
  return ids_of_chunks([&](std::size_t chunk) {
    const int worker = assignment_.worker_of_group[group_of_chunk_[chunk]];
    return worker >= first && worker < end;
  });
}

std::vector<IdRange> Partition::local_ids() const {
  return ids_of_chunks([](std::size_t /*chunk*/) { return true; });
}

}  // namespace tw::engine
