// A rank's pages for LP state and large checkpoints.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <map>
#include <mutex>

#include "engine/host/memory_budget.hpp"
#include "engine/host/node_pages.hpp"
#include "engine/host/sizes.hpp"
#include "engine/state/free_runs.hpp"

namespace tw::engine {

enum class Charge { refusable, forced };

/// Reserves address space in steps and hands out runs of pages. Thread-safe. A run is charged to the budget while it
/// is in use, and while it is kept warm (resident) for the next taker.
class PagePool {
 public:
  /// `on_map` sees each new stretch of address space before it is used.
  PagePool(MemoryBudget& budget, std::function<void(ByteRange)> on_map);
  PagePool(const PagePool&) = delete;
  PagePool& operator=(const PagePool&) = delete;
  /// Every run must have been given back.
  ~PagePool();

  /// `bytes` is whole pages. The contents are arbitrary. Null if there is no room.
  std::byte* take(std::size_t bytes, int node, Charge charge);
  /// A run of kHugePageBytes that the system may back with one huge page.
  std::byte* take_huge_page();
  /// For a run whose pages are on `node`.
  void give(ByteRange run, int node);
  /// Returns the run's pages to the system at once.
  void discard(ByteRange run);
  /// Charges the budget for memory held elsewhere, giving up warm runs if that makes it fit.
  [[nodiscard]] bool try_charge(std::size_t bytes);
  void trim();

  [[nodiscard]] MemoryBudget& budget() const { return budget_; }

 private:
  /// Discards a warm run, and returns false if there is none, once those that other threads took are cold too.
  bool cool_one();
  /// Null unless there is address space for it.
  std::byte* take_cold(std::size_t bytes);
  // These two need the mutex.
  void unmap_cold(std::size_t least_bytes);
  bool reserve(std::size_t bytes);

  MemoryBudget& budget_;
  std::function<void(ByteRange)> on_map_;
  std::size_t warm_limit_bytes_;
  /// Never held while pages are given to the system, which takes long and stops every core that has used them.
  std::mutex mutex_;
  std::map<int, FreeRuns> warm_by_node_;
  FreeRuns cold_;
  /// Runs that are no longer warm, and not yet cold.
  int cooling_ = 0;
  std::condition_variable cooled_;
  std::size_t reserved_bytes_ = 0;
};

}  // namespace tw::engine
