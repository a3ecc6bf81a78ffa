// Where each LP lives: its rank, its slot in that rank's tables, its group and its worker.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/lp/placement.hpp"

namespace tw::engine {

/// A rank's dense index of its own LPs. It is a type of its own, so that an id cannot be used in its place.
enum class Slot : std::uint32_t {};

/// Which worker runs each of a rank's groups.
struct Assignment {
  std::vector<std::uint16_t> worker_of_group;
  /// The first so many workers run, and the others sleep. If they outnumber the threads, they form a pool.
  int active_workers = 1;
};

/// One rank's view of a Placement. The LPs stand in one order, by rank and then by id or by the worker that they start
/// on, and a rank's slots are its part of that order. Neighbouring slots form a group, which is what moves between
/// workers. No other code may assume anything about the ids that an owner has.
class Partition {
 public:
  /// What `worker_of` gives for an LP of another rank.
  static constexpr int kOtherRank = -1;

  struct Layout {
    int rank = 0;
    int ranks = 1;
    int threads = 1;
  };

  /// `hinted_groups` is empty, or has a number for each LP; no group then parts two LPs of one number.
  Partition(LpId lps, const Layout& layout, const Placement& placement = {},
            std::span<const std::uint32_t> hinted_groups = {});

  [[nodiscard]] int rank_of(LpId lp) const;
  /// Takes any number, such as one from a damaged packet.
  [[nodiscard]] bool is_local(LpId lp) const { return lp < lps_ && index_of(lp) < slots_; }
  [[nodiscard]] int worker_of(LpId lp) const {
    if (first_worker_has_all_) return 0;
    const std::uint32_t slot = index_of(lp);
    if (slot >= slots_) return kOtherRank;
    const std::uint16_t worker = worker_of_block_[slot >> block_bits_];
    return worker != kSeveralWorkers ? worker : assignment_.worker_of_group[group_of_chunk_[slot >> chunk_bits_]];
  }
  void prefetch_slot(LpId lp) const {
    if (!offset_of_unit_.empty()) __builtin_prefetch(&offset_of_unit_[lp >> unit_bits_]);
  }

  // These two are only for this rank's LPs.
  [[nodiscard]] Slot slot_of(LpId lp) const { return Slot{index_of(lp)}; }
  [[nodiscard]] std::uint32_t group_of(LpId lp) const { return group_of_chunk_[index_of(lp) >> chunk_bits_]; }

  /// A few may be unused, where the model's last unit is short.
  [[nodiscard]] std::uint32_t slots() const { return slots_; }
  [[nodiscard]] std::uint32_t groups() const { return static_cast<std::uint32_t>(assignment_.worker_of_group.size()); }
  /// 0 on a rank that sleeps.
  [[nodiscard]] int active_workers() const { return assignment_.active_workers; }
  [[nodiscard]] const Assignment& assignment() const { return assignment_; }
  /// Some LP of this rank, if it has any.
  [[nodiscard]] LpId any_local_id() const { return first_id_of_chunk_.empty() ? 0 : first_id_of_chunk_.front(); }
  /// The ranks that take part in the run, ascending. Rank 0 always does; the others sleep if a placement gives them no
  /// LP.
  [[nodiscard]] const std::vector<int>& awake_ranks() const { return awake_ranks_; }

  // Both lists ascend, and no two of their ranges touch.
  [[nodiscard]] std::vector<IdRange> ids_of_workers(int first, int end) const;
  [[nodiscard]] std::vector<IdRange> local_ids() const;

  /// Only while every worker is paused.
  void assign(Assignment assignment);

 private:
  static constexpr std::uint16_t kSeveralWorkers = UINT16_MAX;

  /// The LP's place in the order, less that of this rank's first, modulo 2^32.
  [[nodiscard]] std::uint32_t index_of(LpId lp) const {
    return lp + (offset_of_unit_.empty() ? common_offset_ : offset_of_unit_[lp >> unit_bits_]);
  }
  void divide_into_blocks(const Layout& layout);
  void follow(const Placement& placement, const Layout& layout, std::span<const std::uint32_t> hinted_groups);
  template <class Wanted>
  [[nodiscard]] std::vector<IdRange> ids_of_chunks(Wanted wanted) const;

  /// Empty where all units have one offset, which spares each event a load that its next ones would wait for.
  std::vector<std::uint32_t> offset_of_unit_;
  std::uint32_t common_offset_ = 0;
  /// All LPs of the run, which spares a sequential or folded run the tables.
  bool first_worker_has_all_ = false;
  int unit_bits_ = 0;
  /// A chunk is 2^chunk_bits slots that hold consecutive ids and belong to one group.
  int chunk_bits_ = 0;
  std::uint32_t slots_ = 0;
  /// A block is 2^block_bits slots, and one chunk or more. There are few enough for their table to stay in the cache.
  int block_bits_ = 0;
  std::vector<std::uint16_t> worker_of_block_;
  std::vector<std::uint16_t> group_of_chunk_;
  std::vector<LpId> first_id_of_chunk_;
  /// No chunk holds this id or a later one.
  LpId end_id_ = 0;

  LpId lps_;
  /// Each rank's first place in the order, and this rank's.
  std::vector<std::uint64_t> rank_starts_;
  std::uint32_t own_start_ = 0;
  std::vector<int> awake_ranks_;
  Assignment assignment_;
};

}  // namespace tw::engine
