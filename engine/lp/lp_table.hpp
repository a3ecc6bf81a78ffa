// The engine's record of each of one rank's LPs.
#pragma once

#include <atomic>
#include <cstdint>
#include <tw/random.hpp>
#include <vector>

#include "engine/host/mapping.hpp"
#include "engine/host/memory_budget.hpp"
#include "engine/lp/partition.hpp"
#include "engine/lp/population.hpp"

namespace tw::engine {

/// What the engine keeps about an LP outside its state. A rollback restores none of it.
struct LpRecord {
  /// The time of its last logged event, or `kNoEvent`. A later event cannot be a straggler.
  Time last_time;
  /// That event's place in its worker's log.
  std::uint64_t last_entry;
  /// Its fixed block: its generator, its count of sends, then the model's object.
  std::byte* state;
  std::uint32_t incarnation;
  std::uint16_t type;
  bool has_history;

  /// Less than the time of any event.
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

/// Only the worker that owns an LP writes its record. Owners change only while every worker is paused.
class LpTable {
 public:
  /// Throws std::bad_alloc if the records alone pass the budget.
  LpTable(const detail::Population& population, Partition partition, MemoryBudget& budget);
  LpTable(const LpTable&) = delete;
  LpTable& operator=(const LpTable&) = delete;
  ~LpTable();

  [[nodiscard]] const detail::Population& population() const { return population_; }
  [[nodiscard]] const Partition& partition() const { return partition_; }
  Partition& partition() { return partition_; }
  [[nodiscard]] const LpLayout& layout(std::uint16_t type) const { return layouts_[type]; }

  [[nodiscard]] LpRecord& record(LpId lp) const { return records_.data<LpRecord>()[index_of(lp)]; }
  /// The LP's mean duration for its handler number `handler`, or 0 while unknown.
  [[nodiscard]] float& mean_duration_ns(LpId lp, std::size_t handler) const {
    return durations_.data<float>()[index_of(lp) * durations_per_lp_ + handler];
  }

  /// For an LP of any rank.
  [[nodiscard]] bool handles(LpId lp, std::uint16_t event_type) const {
    // Destinations are hard to predict, so the search has no branch on them.
    std::size_t run = 0;
    for (std::size_t left = run_starts_.size(); left > 1; left -= left / 2) {
      run += run_starts_[run + left / 2] <= lp ? left / 2 : 0;
    }
    return handled_[run_types_[run]][event_type] != 0;
  }
  /// For each event type, whether every LP handles it.
  [[nodiscard]] const std::uint8_t* handled_by_all() const { return handled_by_all_.data(); }

  /// Committed work, written by the group's owner. Relaxed: it only guides load sharing.
  void add_work(LpId lp, std::uint64_t ns) {
    const std::uint32_t group = partition_.group_of(lp);
    work_ns_[group].ns.store(work_ns(group) + ns, std::memory_order_relaxed);
  }
  [[nodiscard]] std::uint64_t work_ns(std::uint32_t group) const {
    return work_ns_[group].ns.load(std::memory_order_relaxed);
  }

 private:
  /// Neighbouring groups may have different owners.
  struct alignas(64) GroupWork {
    std::atomic<std::uint64_t> ns{0};
  };

  [[nodiscard]] std::size_t index_of(LpId lp) const { return static_cast<std::size_t>(partition_.slot_of(lp)); }

  Mapping records_;
  /// Held by value, since every event looks a slot up.
  Partition partition_;
  const detail::Population& population_;
  MemoryBudget& budget_;
  Mapping durations_;
  std::size_t durations_per_lp_ = 0;
  std::vector<GroupWork> work_ns_;

  std::vector<LpLayout> layouts_;
  std::vector<std::uint8_t> handled_by_all_;
  /// By LP type, then event type.
  std::vector<std::vector<std::uint8_t>> handled_;
  /// Where each run of ids of one type begins, and its type.
  std::vector<LpId> run_starts_;
  std::vector<std::uint16_t> run_types_;
};

}  // namespace tw::engine
