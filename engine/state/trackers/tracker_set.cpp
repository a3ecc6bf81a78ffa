#include "engine/state/trackers/tracker_set.hpp"

#include <tw/types.hpp>

#include "engine/state/trackers/page_tracker.hpp"
#include "engine/state/trackers/pebs_tracker.hpp"

namespace tw::engine {

TrackerSet::TrackerSet(CheckpointMode mode, const TrackerOptions& options, bool by_node) {
  if (mode == CheckpointMode::pages || mode == CheckpointMode::automatic || mode == CheckpointMode::pebs) {
    if (options.allow_userfaultfd) pages_ = PageTracker::make(make_userfault_watch());
    // The fallback's pages belong to a file, and do not follow their group to another node.
    if (!pages_ && (mode == CheckpointMode::pages || !by_node)) pages_ = PageTracker::make(make_private_copy_watch());
  }
  if (mode == CheckpointMode::pages && !pages_) {
    throw InputError(
        "--checkpoint pages: this system cannot report written pages; that needs pages of 4 KiB, /proc/self/pagemap, "
        "and either "
        "userfaultfd on Linux 6.7 or later, or memfd_create with no limit on file size");
  }
  if (mode == CheckpointMode::hooks && !store_hooks_linked) {
    throw InputError(
        "--checkpoint hooks: this model has no store hooks; build it with tw_add_model(name STORE_HOOKS ...), by GCC "
        "on x86-64");
  }
  if (mode != CheckpointMode::pebs) return;
  WriteTracker& backstop = pages_ ? static_cast<WriteTracker&>(*pages_) : diff_;
  pebs_ = std::make_unique<PebsTracker>(options.pebs_event, backstop);
}

TrackerSet::~TrackerSet() = default;

WriteTracker* TrackerSet::find(CheckpointMode method) {
  switch (method) {
    case CheckpointMode::diff:
      return &diff_;
    case CheckpointMode::pages:
      return pages_.get();
    case CheckpointMode::hooks:
      return store_hooks_linked ? &hooks_ : nullptr;
    case CheckpointMode::pebs:
      return pebs_.get();
    default:
      return nullptr;
  }
}

void TrackerSet::admit(ByteRange mapping) {
  if (pages_) pages_->admit(mapping);
}

std::uint64_t TrackerSet::pebs_missed_chunks() const { return pebs_ ? pebs_->missed_chunks() : 0; }

}  // namespace tw::engine
