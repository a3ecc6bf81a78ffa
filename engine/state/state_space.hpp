// The memory of all of one rank's LPs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "engine/host/memory_budget.hpp"
#include "engine/job/settings.hpp"
#include "engine/state/lp_memory.hpp"
#include "engine/state/trackers/tracker_options.hpp"

namespace tw::engine {

class MigrationDaemon;
struct StateServices;

/// LPs move between workers in groups, and on several NUMA nodes each group owns whole pages. Calls for different
/// groups may run at once. Several may exist in one process.
class StateSpace {
 public:
  /// Throws tw::InputError, with the reason, if `settings.checkpoint` cannot be had.
  StateSpace(const Settings& settings, std::uint32_t groups, MemoryBudget& budget, const TrackerOptions& options = {});
  ~StateSpace();

  /// Says which worker owns the group: before its first `place`, and after each migration.
  void assign(std::uint32_t group, int worker);
  /// A zeroed fixed block that lasts as long as this object, or null if there is no room. Blocks placed one after
  /// another in a group are packed.
  std::byte* place(std::uint32_t group, std::size_t bytes, std::size_t alignment);
  /// Must be destroyed before this object. The budget cannot refuse it; throws std::bad_alloc if the system does.
  std::unique_ptr<LpMemory> open(std::uint32_t group, std::byte* fixed_block, std::size_t bytes);
  /// Gives cached free memory back to the budget and the system. No other call may run meanwhile.
  void trim();
  /// Leaves every LP's memory as it is for the rest of the process, for the sake of whatever still points into it.
  /// The owner of an `LpMemory` must then never destroy it.
  void keep_after_destruction() { kept_ = true; }
  [[nodiscard]] bool kept() const { return kept_; }

  /// The NUMA node of each thread; empty unless memory is placed by node.
  [[nodiscard]] const std::vector<int>& worker_nodes() const { return worker_nodes_; }
  [[nodiscard]] std::uint64_t pages_moved() const;
  [[nodiscard]] std::uint64_t pebs_missed_chunks() const;

 private:
  GroupHeap& heap_of(std::uint32_t group);

  std::vector<int> worker_nodes_;
  std::unique_ptr<StateServices> services_;
  /// One for each group where pages are placed by node, else one for each worker.
  std::vector<std::unique_ptr<GroupHeap>> heaps_;
  std::vector<GroupHeap*> group_heaps_;
  std::unique_ptr<MigrationDaemon> daemon_;
  bool kept_ = false;
};

}  // namespace tw::engine
