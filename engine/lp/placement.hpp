// Which worker of which rank is to own each LP.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/lp/population.hpp"

namespace tw::engine {

struct IdRange {
  LpId first = 0;
  LpId count = 0;

  [[nodiscard]] bool contains(LpId lp) const { return lp - first < count; }
  [[nodiscard]] LpId end() const { return first + count; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(first, count);
  }
};

/// Calls `visit(id)` for every id, in the order of the ranges.
template <class Visit>
void for_each_id(std::span<const IdRange> ranges, Visit visit) {
  for (const IdRange& range : ranges) {
    for (LpId id = range.first; id != range.end(); ++id) visit(id);
  }
}

inline LpId count_ids(std::span<const IdRange> ranges) {
  LpId count = 0;
  for (const IdRange& range : ranges) count += range.count;
  return count;
}

/// For each worker of the run, by rank and then worker, its LPs in ascending ranges.
using IdsByWorker = std::vector<std::vector<IdRange>>;

/// The ids are cut into units of 2^unit_bits. A regular placement has few, long units, and a measured one may have a
/// unit for each LP. A placement with no units gives every rank, and every worker, an equal block of ids.
struct Placement {
  int unit_bits = 0;
  /// Workers are numbered over all ranks: rank * threads + worker.
  std::vector<std::uint32_t> worker_of_unit;

  [[nodiscard]] bool is_blocks() const { return worker_of_unit.empty(); }
  /// Not for blocks.
  [[nodiscard]] std::uint32_t worker_of(LpId lp) const { return worker_of_unit[lp >> unit_bits]; }
  /// Those that are given any LP, and rank 0; ascending. Blocks use all.
  [[nodiscard]] std::vector<int> ranks_in_use(int ranks, int threads) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(unit_bits, worker_of_unit);
  }
};

/// A good start where nothing has been measured. Each type's LPs are dealt in stripes to all workers of `ranks`, and
/// each type begins at the worker where the last one ended. So every worker has some of every type, and work that moves
/// through the ids always covers several workers. With the model's `group_by`, its groups are dealt, in their order.
Placement deal_stripes(const detail::Population& population, std::span<const int> ranks, int threads);

/// `ids` must hold each of `lps` ids once.
Placement placement_of(const IdsByWorker& ids, LpId lps);

}  // namespace tw::engine
