// Where each LP lives: its rank, its slot in that rank's tables, its group and its worker.
#pragma once

#include <cstdint>
#include <span>
#include <tw/types.hpp>
#include <vector>

namespace tw::engine {

/// A rank's dense index of its own LPs. It is a type of its own, so that an id cannot be used in its place.
enum class Slot : std::uint32_t {};

struct IdRange {
  LpId first = 0;
  LpId count = 0;

  [[nodiscard]] bool contains(LpId lp) const { return lp - first < count; }
  [[nodiscard]] LpId end() const { return first + count; }
};

/// Calls `visit(id)` for every id, in the order of the ranges.
template <class Visit>
void for_each_id(std::span<const IdRange> ranges, Visit visit) {
  for (const IdRange& range : ranges) {
    for (LpId id = range.first; id != range.end(); ++id) visit(id);
  }
}

/// Which worker runs each of a rank's groups.
struct Assignment {
  std::vector<std::uint16_t> worker_of_group;
  /// The first so many workers run, and the others sleep.
  int active_workers = 1;
};

/// The LPs stand in one order, and each rank holds an equal block of that order. Neighbouring slots form a group,
/// which is the unit that moves between workers. No other code may assume anything about the ids that an owner has.
class Partition {
 public:
  /// What `worker_of` gives for an LP of another rank.
  static constexpr int kOtherRank = -1;

  /// `positions` gives each id its place in the order, and must outlive this object. If it is empty, the order is
  /// that of the ids. All groups start on worker 0.
  Partition(LpId lps, int rank, int ranks, std::span<const LpId> positions = {});

  [[nodiscard]] int rank_of(LpId lp) const {
    return static_cast<int>(std::uint64_t{position_of(lp)} * static_cast<std::uint64_t>(ranks_) / lps_);
  }
  /// Takes any number, such as one from a damaged packet.
  [[nodiscard]] bool is_local(LpId lp) const { return lp < lps_ && local_.contains(position_of(lp)); }
  [[nodiscard]] int worker_of(LpId lp) const {
    const std::uint32_t slot = position_of(lp) - local_.first;
    return slot < local_.count ? assignment_.worker_of_group[slot >> group_shift_] : kOtherRank;
  }

  // These two are only for this rank's LPs.
  [[nodiscard]] Slot slot_of(LpId lp) const { return Slot{position_of(lp) - local_.first}; }
  [[nodiscard]] std::uint32_t group_of(LpId lp) const {
    return static_cast<std::uint32_t>(slot_of(lp)) >> group_shift_;
  }

  [[nodiscard]] std::uint32_t slots() const { return local_.count; }
  [[nodiscard]] std::uint32_t groups() const { return static_cast<std::uint32_t>(assignment_.worker_of_group.size()); }
  [[nodiscard]] int active_workers() const { return assignment_.active_workers; }
  [[nodiscard]] const Assignment& assignment() const { return assignment_; }
  /// Some LP of this rank, if it has any.
  [[nodiscard]] LpId any_local_id() const { return local_.count == 0 ? 0 : id_in(0); }

  // Both lists ascend, and no two of their ranges touch.
  [[nodiscard]] std::vector<IdRange> ids_of_worker(int worker) const;
  [[nodiscard]] std::vector<IdRange> local_ids() const;

  /// Only while every worker is paused.
  void assign(Assignment assignment) { assignment_ = std::move(assignment); }

 private:
  [[nodiscard]] LpId position_of(LpId lp) const { return positions_ == nullptr ? lp : positions_[lp]; }
  [[nodiscard]] LpId id_in(std::uint32_t slot) const { return ids_.empty() ? local_.first + slot : ids_[slot]; }
  template <class Wanted>
  [[nodiscard]] std::vector<IdRange> ids_of_groups(Wanted wanted) const;

  const LpId* positions_;
  /// This rank's block of positions.
  IdRange local_;
  int group_shift_;
  Assignment assignment_;
  LpId lps_;
  int ranks_;
  /// By slot. Empty where the order is that of the ids.
  std::vector<LpId> ids_;
};

}  // namespace tw::engine
