// The memory that the process had before a run, which a handler must not free.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

namespace tw::engine {

/// A rollback cannot take a `free` back, and coasting forward repeats even a committed one. So while this object
/// lives, a handler's `free` of a block that is older than the object is left undone.
///
/// A block counts as older if its address was already mapped. That holds whoever allocated it, the C library too.
/// A new block may fill a hole in those mappings and is then never freed, but each hole is lost only once.
class EarlierMemory {
 public:
  /// Make it before the workers start, so that the heaps which the C library gives them are not counted.
  EarlierMemory();
  EarlierMemory(const EarlierMemory&) = delete;
  EarlierMemory& operator=(const EarlierMemory&) = delete;
  ~EarlierMemory();

  /// False while there is no such object.
  static bool contains(const void* pointer);
  /// Constructors and `finish` may free such a block. Both are for while the object lives.
  static void note_freed() { current.load(std::memory_order_relaxed)->freed_.store(true, std::memory_order_relaxed); }
  static bool was_freed() { return current.load(std::memory_order_relaxed)->freed_.load(std::memory_order_relaxed); }

 private:
  /// The first address of each mapping and the one past its last, in turn and in ascending order.
  std::vector<std::uintptr_t> bounds_;
  mutable std::atomic<bool> freed_{false};
  static inline constinit std::atomic<const EarlierMemory*> current{nullptr};
};

}  // namespace tw::engine
