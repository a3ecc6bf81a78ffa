// An LP's incremental checkpoints.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/state/region.hpp"
#include "engine/state/segments.hpp"
#include "engine/state/trackers/write_tracker.hpp"

namespace tw::engine {

struct Checkpoint;

/// One full copy of the state, as the newest incremental checkpoint has it. Each such checkpoint is a log of the
/// chunks that it replaced in the copy, so a rollback unwinds the logs newest first and then writes each dirty chunk
/// once, and fossil collection only frees a log. Nothing but the tracker's search depends on the state's size.
class Shadow {
 public:
  Shadow(GroupHeap& heap, ByteRange fixed_block, const SegmentList& live, WriteTracker& tracker)
      : heap_(heap), fixed_block_(fixed_block), live_(live), tracker_(&tracker) {}
  Shadow(const Shadow&) = delete;
  Shadow& operator=(const Shadow&) = delete;
  ~Shadow() { release(); }

  void use(WriteTracker& tracker);
  void enter() { tracker_->enter(*this); }
  void leave() { tracker_->leave(*this); }

  /// Null if there is no room. Adds to `copied_bytes`.
  Checkpoint* save(std::size_t& copied_bytes);
  /// Makes the live segments as the newest incremental checkpoint has them.
  void restore();
  /// Takes the newest incremental checkpoint out of the copy. Call it before that checkpoint is destroyed.
  void unwind(Checkpoint& checkpoint);
  /// Call it when the oldest incremental checkpoint is dropped.
  void forget_oldest() { --logs_; }
  /// Call it before the segment's memory is given back.
  void forget(Segment& segment);
  /// Frees the copy, unless a checkpoint needs it.
  void release_if_idle() {
    if (logs_ == 0) release();
  }

  /// Safe to abandon at any instruction. Ignores addresses outside the state.
  void mark(std::uintptr_t address, std::size_t bytes) {
    ++marks_;
    if (address - lowest_ >= extent_bytes_ || bytes == 0) return;
    Region* region = recent_;
    if (region == nullptr || offset_in(*region, address) >= region->live().size()) {
      region = find(address);
      if (region == nullptr) return;
      recent_ = region;
    }
    region->mark(offset_in(*region, address), bytes);
  }
  /// For a tracker that takes samples. Ignores addresses outside the state.
  void note_sample(std::uintptr_t address) {
    if (Region* region = find(address)) region->note_sample(offset_in(*region, address));
  }
  /// The state may be written where a tracker that watches the thread cannot see.
  void lose_track() { lost_track_ = true; }
  [[nodiscard]] bool lost_track() const { return lost_track_; }

  /// The method that searched most of the state for the last `save` or `restore`.
  [[nodiscard]] CheckpointMode last_method() const { return last_method_; }
  /// An estimate of what tracking has cost the handlers since the last call.
  double take_overhead_ns();

 private:
  static std::size_t offset_in(const Region& region, std::uintptr_t address) {
    return address - reinterpret_cast<std::uintptr_t>(region.live().data());
  }
  [[nodiscard]] Region* find(std::uintptr_t address) const;
  [[nodiscard]] Region* find(const std::byte* address) const { return find(reinterpret_cast<std::uintptr_t>(address)); }
  template <class Visit>
  void for_each_live_region(Visit visit);
  bool cover(ByteRange range, std::size_t exempt_bytes, std::size_t& copied_bytes);
  void find_changes();
  void regions_changed();
  void release();

  GroupHeap& heap_;
  ByteRange fixed_block_;
  const SegmentList& live_;
  WriteTracker* tracker_;
  /// Sorted by address. A segment has one from the first incremental checkpoint that holds it.
  std::vector<Region*> regions_;
  Region* recent_ = nullptr;
  std::uintptr_t lowest_ = 0;
  std::size_t extent_bytes_ = 0;
  std::size_t logs_ = 0;
  std::uint64_t marks_ = 0;
  double overhead_ns_ = 0;
  CheckpointMode last_method_ = CheckpointMode::diff;
  bool lost_track_ = false;
};

}  // namespace tw::engine
