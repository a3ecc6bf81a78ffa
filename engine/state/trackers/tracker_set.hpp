// The trackers that a run may use.
#pragma once

#include <cstdint>
#include <memory>

#include "engine/job/checkpoint_mode.hpp"
#include "engine/state/trackers/diff_tracker.hpp"
#include "engine/state/trackers/hook_tracker.hpp"
#include "engine/state/trackers/tracker_options.hpp"

namespace tw::engine {

class PageTracker;
class PebsTracker;

class TrackerSet {
 public:
  /// Throws tw::InputError if `mode` names a tracker that cannot be had. `by_node` says that pages are placed.
  TrackerSet(CheckpointMode mode, const TrackerOptions& options, bool by_node);
  ~TrackerSet();

  /// Null if `method` is no tracker, or not one of this run's.
  WriteTracker* find(CheckpointMode method);
  /// For each new mapping of LP state.
  void admit(ByteRange mapping);
  [[nodiscard]] std::uint64_t pebs_missed_chunks() const;

 private:
  DiffTracker diff_;
  HookTracker hooks_;
  std::unique_ptr<PageTracker> pages_;
  std::unique_ptr<PebsTracker> pebs_;
};

}  // namespace tw::engine
