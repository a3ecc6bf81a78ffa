// One rank's LPs: the engine's record of each, their groups, and which worker owns which.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <tw/random.hpp>
#include <vector>

#include "engine/host/mapping.hpp"
#include "engine/host/prefetch.hpp"
#include "engine/lp/population.hpp"
#include "engine/queue/keys.hpp"
#include "engine/state/state_space.hpp"

namespace tw::engine {

class History;

/// What no rollback restores.
struct LpRecord {
  /// The time of its last logged event, or less than any. A later event cannot be a straggler.
  Time last_time;
  /// That event's place in its worker's log.
  std::uint64_t last_entry;
  /// Its fixed block: its generator, its count of sends, then the model's object.
  std::byte* state;
  std::uint32_t incarnation;
  std::uint16_t type;
  bool has_history;

  static constexpr Time kNoEvent = -1;
  static constexpr std::size_t kHeaderBytes = sizeof(Random) + sizeof(std::uint64_t);

  [[nodiscard]] Random& random() const { return *reinterpret_cast<Random*>(state); }
  [[nodiscard]] std::uint64_t& serial() const { return *reinterpret_cast<std::uint64_t*>(state + sizeof(Random)); }
};
static_assert(sizeof(LpRecord) == 32);

struct LpLayout {
  std::size_t object_offset;
  /// A multiple of 16, and at least 32.
  std::size_t block_bytes;
  std::size_t alignment;
};

struct IdRange {
  LpId first = 0;
  LpId count = 0;

  [[nodiscard]] bool contains(LpId lp) const { return lp - first < count; }
  [[nodiscard]] LpId end() const { return first + count; }
};

/// Ranks hold equal blocks of ids.
IdRange ids_of_rank(LpId lps, int rank, int ranks);
inline int rank_of(LpId lp, LpId lps, int ranks) {
  return static_cast<int>(std::uint64_t{lp} * static_cast<std::uint64_t>(ranks) / lps);
}

/// A record and a history are their owner's alone. Ownership changes only while every worker is paused.
class LpTable {
 public:
  /// Throws std::bad_alloc if the records alone pass the budget.
  LpTable(const detail::Population& population, IdRange ids, const Settings& settings, MemoryBudget& budget);
  LpTable(const LpTable&) = delete;
  LpTable& operator=(const LpTable&) = delete;
  ~LpTable();

  [[nodiscard]] const detail::Population& population() const { return population_; }
  [[nodiscard]] IdRange ids() const { return ids_; }
  [[nodiscard]] const LpLayout& layout(std::uint16_t type) const { return layouts_[type]; }
  StateSpace& space() { return space_; }

  [[nodiscard]] LpRecord& record(LpId lp) const { return records_.data<LpRecord>()[lp - ids_.first]; }
  /// Only where the record says that there is one.
  [[nodiscard]] History& history(LpId lp) const { return *histories_.data<History*>()[lp - ids_.first]; }
  void prefetch_history_slot(LpId lp) const {
    prefetch(histories_.data<History*>() + (lp - ids_.first), sizeof(void*));
  }
  History& open_history(LpId lp);
  /// Frees the LP's arena with its history.
  void close_history(LpId lp);
  /// The LP's mean duration for its handler number `slot`, or 0 while unknown.
  [[nodiscard]] float& mean_duration_ns(LpId lp, std::size_t slot) const {
    return durations_.data<float>()[(lp - ids_.first) * most_handlers_ + slot];
  }

  [[nodiscard]] bool handles(LpId lp, std::uint16_t event_type) const;
  /// For each event type, whether every LP handles it.
  [[nodiscard]] const std::uint8_t* handled_by_all() const { return handled_by_all_.data(); }

  [[nodiscard]] std::uint32_t groups() const { return groups_; }
  [[nodiscard]] std::uint32_t group_of(LpId lp) const { return (lp - ids_.first) >> group_shift_; }
  [[nodiscard]] int owner_of(LpId lp) const { return owners_[group_of(lp)]; }
  /// Worker `w` gets the groups from `boundaries[w]` up to `boundaries[w + 1]`. Returns how many groups moved.
  std::uint32_t assign(const std::vector<std::uint32_t>& boundaries);
  [[nodiscard]] const std::vector<std::uint32_t>& boundaries() const { return boundaries_; }
  [[nodiscard]] IdRange ids_of_worker(int worker) const;

  /// Committed work, written by the group's owner. Relaxed: it only guides load sharing.
  void add_work(LpId lp, std::uint64_t ns) {
    work_ns_[group_of(lp)].store(work_ns(group_of(lp)) + ns, std::memory_order_relaxed);
  }
  [[nodiscard]] std::uint64_t work_ns(std::uint32_t group) const {
    return work_ns_[group].load(std::memory_order_relaxed);
  }

 private:
  const detail::Population& population_;
  IdRange ids_;
  MemoryBudget& budget_;
  int group_shift_;
  std::uint32_t groups_;
  StateSpace space_;
  Mapping records_;
  Mapping histories_;
  Mapping durations_;
  std::size_t most_handlers_ = 0;

  std::vector<LpLayout> layouts_;
  std::vector<std::uint8_t> handled_by_all_;
  /// By LP type, then event type.
  std::vector<std::vector<bool>> handled_;
  /// Where each run of LPs of one type begins, and its type.
  std::vector<LpId> run_starts_;
  std::vector<std::uint16_t> run_types_;

  std::vector<std::uint32_t> boundaries_;
  std::vector<std::uint16_t> owners_;
  std::vector<std::atomic<std::uint64_t>> work_ns_;
};

}  // namespace tw::engine
