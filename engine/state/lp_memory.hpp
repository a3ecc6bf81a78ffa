// All that one LP can write, and its checkpoints.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tw::engine {

/// The LP's fixed block and its arena. Used by one thread at a time. An LP that is small and never allocates has
/// none: the worker's log copies its fixed block.
class LpMemory {
 public:
  ~LpMemory();

  /// The bytes that a full checkpoint would hold.
  [[nodiscard]] std::size_t state_bytes() const;

  /// Adds a checkpoint of the state as it is now, and returns the bytes copied plus one; or returns 0, with nothing
  /// changed, if the budget or the system has no room.
  [[nodiscard]] std::size_t save();
  /// Puts the state back as the newest checkpoint has it, and keeps that checkpoint. The state may have been left
  /// at any instruction, and newer checkpoints may have been dropped since it was last whole.
  void restore_newest();
  /// None of these changes the state.
  void drop_newest();
  void drop_oldest();
  void drop_all();
  /// Drops every checkpoint and frees every allocation: the LP is again as before it first allocated.
  void clear();

  /// Bracket each stretch in which this thread runs the LP's code while it has a checkpoint, for the trackers that
  /// watch a thread and not an address. `leave` is also called after a fault or an interrupt.
  void enter();
  void leave();
};

}  // namespace tw::engine
