// How a rank's workers run from one pause to the next.
#pragma once

#include <cstdint>
#include <tw/types.hpp>

namespace tw::engine {

enum class ExecutionMode {
  /// Workers run ahead of GVT, and are rolled back where that was wrong.
  optimistic,
  /// Events run bare within a safe window. If that proves wrong, the run returns to its recovery point.
  safe_window,
  /// The only worker of the only rank runs alone, so every event is certain.
  sequential,
  /// Only the event at GVT runs. That is slow, but needs no memory that a sequential run would not.
  low_memory,
};

/// Whether a running event may turn out to be wrong.
constexpr bool speculates(ExecutionMode mode) {
  return mode == ExecutionMode::optimistic || mode == ExecutionMode::safe_window;
}

struct ExecutionPlan {
  ExecutionMode mode = ExecutionMode::optimistic;
  /// What one worker's uncommitted events may hold.
  std::uint64_t speculation_bytes = UINT64_MAX;
  /// When the run began.
  std::int64_t start_ns = 0;
  /// The length of a safe window.
  Time window = 0;
  /// Whether the workers form a WorkerPool.
  bool pooled = false;
};

}  // namespace tw::engine
