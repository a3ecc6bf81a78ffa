#include "engine/state/state_services.hpp"

#include <malloc.h>

#include <algorithm>
#include <atomic>

#include "engine/host/node_pages.hpp"
#include "engine/state/tracking.hpp"

namespace tw::engine {
namespace {

constexpr std::size_t kMaxCacheBytes = std::size_t{32} << 20;
/// With its list of regions, its entry in the set, and what malloc adds.
constexpr std::size_t kTrackingBytes = sizeof(Tracking) + 96;

std::uint64_t next_id() {
  static std::atomic<std::uint64_t> count{0};
  // Relaxed: the ids need only differ.
  return count.fetch_add(1, std::memory_order_relaxed) + 1;
}

}  // namespace

StateServices::StateServices(CheckpointMode checkpoint_mode, const TrackerOptions& options, int threads, bool by_node,
                             MemoryBudget& budget)
    : mode(checkpoint_mode),
      large_checkpoint_bytes(by_node ? kOwnPagesBytes : BufferCache::kMaxBytes),
      trackers(checkpoint_mode, options, by_node),
      pages(budget,
            [this, by_node](ByteRange range) {
              if (by_node) claim_placement(range);
              trackers.admit(range);
            }),
      id_(next_id()),
      cache_limit_bytes_(std::min<std::size_t>(budget.limit() / 16 / std::max(threads, 1), kMaxCacheBytes)) {}

void StateServices::add_tracking(Tracking& tracking) {
  pages.budget().charge(kTrackingBytes);
  const std::lock_guard lock{mutex_};
  tracked_.insert(&tracking);
}

void StateServices::remove_tracking(Tracking& tracking) {
  pages.budget().release(kTrackingBytes);
  const std::lock_guard lock{mutex_};
  tracked_.erase(&tracking);
}

void StateServices::trim() {
  for (Tracking* tracking : tracked_) tracking->shadow.release_if_idle();
  for (auto& [thread, cache] : caches_) cache.trim();
  pages.trim();
  malloc_trim(0);
}

BufferCache& StateServices::find_buffers() {
  const std::lock_guard lock{mutex_};
  recent_ = {id_, &caches_.try_emplace(std::this_thread::get_id(), pages, cache_limit_bytes_).first->second};
  return *recent_.cache;
}

}  // namespace tw::engine
