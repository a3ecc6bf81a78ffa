#include "engine/state/shadow.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/state/checkpoint.hpp"

namespace tw::engine {
namespace {

/// Covers the LP's generator and its count of sends, which are written with no hook.
constexpr std::size_t kHeaderBytes = 32;
/// A hook is too short to time, and costs about this much on any recent processor.
constexpr double kHookNs = 5;

std::uintptr_t start_of(const Region* region) { return reinterpret_cast<std::uintptr_t>(region->live().data()); }

}  // namespace

void record_store(Shadow& sink, std::uintptr_t address, std::size_t bytes) { sink.mark(address, bytes); }

template <class Visit>
void Shadow::for_each_live_region(Visit visit) {
  visit(*find(fixed_block_.data()));
  for (Segment* segment = live_.first(); segment != nullptr; segment = segment->next) {
    visit(*find(segment->whole().data()));
  }
}

void Shadow::use(WriteTracker& tracker) {
  if (&tracker == tracker_) return;
  for (Region* region : regions_) {
    tracker_->unwatch(*region);
    region->mark_all();
    tracker.watch(*region);
  }
  tracker_ = &tracker;
}

Checkpoint* Shadow::save(std::size_t& copied_bytes) {
  if (!cover(fixed_block_, 0, copied_bytes)) return nullptr;
  for (Segment* segment = live_.first(); segment != nullptr; segment = segment->next) {
    if (!cover(segment->whole(), sizeof(Segment), copied_bytes)) return nullptr;
  }
  find_changes();

  // No rollback goes back beyond the oldest checkpoint, so its log is never needed.
  const bool logged = logs_ != 0;
  std::size_t log_bytes = 0;
  if (logged) {
    for_each_live_region([&](Region& region) {
      region.for_each_run(
          [&](std::size_t /*offset*/, std::size_t bytes) { log_bytes += Checkpoint::piece_bytes(bytes); });
    });
  }
  Checkpoint* checkpoint = Checkpoint::make(heap_, log_bytes, true);
  if (checkpoint == nullptr) return nullptr;
  std::byte* cursor = checkpoint->pieces();
  for_each_live_region([&](Region& region) {
    if (region.changed_pages() == 0) return;
    region.for_each_run([&](std::size_t offset, std::size_t bytes) {
      if (logged) cursor = Checkpoint::append(cursor, region.live().subspan(offset, bytes), region.copy() + offset);
      std::memcpy(region.copy() + offset, &region.live()[offset], bytes);
      copied_bytes += bytes;
    });
    region.mark_none();
  });
  ++logs_;
  return checkpoint;
}

void Shadow::restore() {
  find_changes();
  for_each_live_region([](Region& region) {
    if (region.changed_pages() != 0) region.revert();
  });
}

void Shadow::unwind(Checkpoint& checkpoint) {
  // The oldest log may name segments that have since been freed.
  if (--logs_ == 0) return;
  checkpoint.for_each_piece([&](ByteRange home, const std::byte* saved) {
    Region& region = *find(home.data());
    const std::size_t offset = home.data() - region.live().data();
    std::memcpy(region.copy() + offset, saved, home.size());
    region.mark(offset, home.size());
  });
}

void Shadow::forget(Segment& segment) {
  Region* region = find(segment.whole().data());
  if (region == nullptr) return;
  regions_.erase(std::ranges::lower_bound(regions_, start_of(region), {}, start_of));
  regions_changed();
  tracker_->unwatch(*region);
  region->destroy(heap_);
}

double Shadow::take_overhead_ns() {
  return std::exchange(overhead_ns_, 0) + kHookNs * static_cast<double>(std::exchange(marks_, 0));
}

Region* Shadow::find(std::uintptr_t address) const {
  const auto after = std::ranges::upper_bound(regions_, address, {}, start_of);
  if (after == regions_.begin()) return nullptr;
  Region* region = *std::prev(after);
  return offset_in(*region, address) < region->live().size() ? region : nullptr;
}

bool Shadow::cover(ByteRange range, std::size_t exempt_bytes, std::size_t& copied_bytes) {
  if (find(range.data()) != nullptr) return true;
  Region* region = Region::make(heap_, range, exempt_bytes, tracker_->takes_samples());
  if (region == nullptr) return false;
  regions_.insert(std::ranges::upper_bound(regions_, start_of(region), {}, start_of), region);
  regions_changed();
  tracker_->watch(*region);
  copied_bytes += range.size();
  return true;
}

void Shadow::find_changes() {
  // Retired regions too: a rollback may bring them back.
  const bool compares_all = std::exchange(lost_track_, false) && tracker_->watches_thread();
  if (compares_all) {
    for (Region* region : regions_) region->mark_all();
  }
  find(fixed_block_.data())->mark(0, kHeaderBytes);
  std::size_t compared_bytes = 0;
  std::size_t tracked_bytes = 0;
  for_each_live_region([&](Region& region) {
    overhead_ns_ += tracker_->find_changes(region);
    const CheckpointMode method = compares_all ? CheckpointMode::diff : tracker_->method_for(region);
    (method == CheckpointMode::diff ? compared_bytes : tracked_bytes) += region.live().size();
    if (method != CheckpointMode::diff) last_method_ = method;
  });
  if (compared_bytes > tracked_bytes) last_method_ = CheckpointMode::diff;
}

void Shadow::regions_changed() {
  recent_ = nullptr;
  lowest_ = regions_.empty() ? 0 : start_of(regions_.front());
  extent_bytes_ = regions_.empty() ? 0 : start_of(regions_.back()) + regions_.back()->live().size() - lowest_;
}

void Shadow::release() {
  const std::vector<Region*> regions = std::exchange(regions_, {});
  regions_changed();
  for (Region* region : regions) {
    tracker_->unwatch(*region);
    region->destroy(heap_);
  }
}

}  // namespace tw::engine
