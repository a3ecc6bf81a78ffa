// How text is written in a table's cells.
#pragma once

#include <atomic>

namespace tw::engine {

/// While one lives, rows are for `take_cell` and not for a spreadsheet, so text that looks like a formula stays as it
/// is.
class VerbatimCells {
 public:
  // Relaxed: it changes only while no handler runs.
  VerbatimCells() { holders.fetch_add(1, std::memory_order_relaxed); }
  VerbatimCells(const VerbatimCells&) = delete;
  VerbatimCells& operator=(const VerbatimCells&) = delete;
  ~VerbatimCells() { holders.fetch_sub(1, std::memory_order_relaxed); }

  static bool active() { return holders.load(std::memory_order_relaxed) != 0; }

 private:
  static inline constinit std::atomic<int> holders{0};
};

}  // namespace tw::engine
