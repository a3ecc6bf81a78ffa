// All that one LP can write, and its checkpoints.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>

#include "engine/host/prefetch.hpp"
#include "engine/job/checkpoint_mode.hpp"
#include "engine/state/arena.hpp"
#include "engine/state/segments.hpp"

namespace tw::engine {

class GroupHeap;
struct Checkpoint;
struct Tracking;

/// The LP's fixed block and its arena. Used by one thread at a time. An LP that is small and never allocates has
/// none: the worker's log copies its fixed block.
class LpMemory {
 public:
  LpMemory(GroupHeap& heap, ByteRange fixed_block) : heap_(heap), fixed_block_(fixed_block) {}
  LpMemory(const LpMemory&) = delete;
  LpMemory& operator=(const LpMemory&) = delete;
  ~LpMemory();
  /// The object lives in its group's heap.
  static void operator delete(LpMemory* memory, std::destroying_delete_t /*tag*/);

  /// The bytes that a full checkpoint would hold.
  [[nodiscard]] std::size_t state_bytes() const;
  /// Calls `visit(ByteRange)` with each stretch of them.
  template <class Visit>
  void for_each_part(Visit visit) const {
    visit(fixed_block_);
    for (Segment* segment = live_.first(); segment != nullptr; segment = segment->next) {
      visit(arena_.used_part(segment->contents()));
    }
  }

  /// Adds a checkpoint of the state as it is now, and returns the bytes copied. If the budget or the system has no
  /// room, it returns nothing and changes nothing.
  [[nodiscard]] std::optional<std::size_t> save();
  /// Replaces all checkpoints with one full copy, whatever the mode. Returns false if there is no room.
  [[nodiscard]] bool save_alone();
  /// Just after a `save`: how it found what to copy.
  [[nodiscard]] CheckpointMode newest_method() const;
  void prefetch_allocator() const { arena_.prefetch_lists(); }
  void prefetch_for_save() const {
    prefetch(newest_, 64);
    prefetch(live_.first(), 128);
  }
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
  /// watch a thread and not an address. `leave` is also called after a fault or an interrupt. No checkpoint is
  /// saved, restored or dropped in between.
  void enter() {
    if (tracking_ != nullptr) enter_tracked();
  }
  void leave() {
    if (tracking_ != nullptr) leave_tracked();
  }

  // The allocator runs in its caller's mode, since all that it writes is checkpointed: so where a handler has
  // corrupted its arena, the fault that follows is the handler's. A pointer that is no live allocation of this LP
  // fails the event.

  /// Aligned to 16. Null if there is no room.
  void* allocate(std::size_t bytes) {
    void* pointer = store_sink == nullptr ? arena_.try_reuse<false>(bytes) : nullptr;
    return pointer != nullptr ? pointer : allocate_slowly(bytes);
  }
  void* allocate_aligned(std::size_t bytes, std::size_t alignment);
  void free(void* pointer) {
    if (store_sink != nullptr || !arena_.try_keep<false>(pointer)) free_slowly(pointer);
  }
  [[nodiscard]] std::size_t usable_bytes(void* pointer) const;
  /// For a pointer into the memory of some LP.
  [[nodiscard]] bool is_another_lps(void* pointer) const;

 private:
  class Source;

  void* allocate_slowly(std::size_t bytes);
  void free_slowly(void* pointer);
  Segment* add_segment(std::size_t bytes);
  void retire(Segment* segment);
  void release(Segment* segment);
  void release_unheld();
  void link(Checkpoint& checkpoint);
  Checkpoint* save_full(std::size_t limit_bytes, std::size_t& copied_bytes);
  Checkpoint* save_tracked(std::size_t& copied_bytes);
  Checkpoint* save_chosen(std::size_t& copied_bytes);
  void start_tracking();
  void after_drop();
  void enter_tracked();
  void leave_tracked();

  Arena arena_;
  /// Null until the LP may take an incremental checkpoint. Every logged event reads it, so it lies by the arena.
  Tracking* tracking_ = nullptr;
  GroupHeap& heap_;
  ByteRange fixed_block_;
  SegmentList live_;
  /// Freed, but kept at their addresses while a checkpoint could bring them back.
  SegmentList retired_;
  Checkpoint* oldest_ = nullptr;
  Checkpoint* newest_ = nullptr;
  std::uint64_t last_serial_ = 0;
};

}  // namespace tw::engine
