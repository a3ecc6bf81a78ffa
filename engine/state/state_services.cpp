#include "engine/state/state_services.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>

namespace tw::engine {
namespace {

constexpr std::size_t kMaxCacheBytes = std::size_t{32} << 20;

std::uint64_t next_id() {
  static std::atomic<std::uint64_t> count{0};
  // Relaxed: the ids need only differ.
  return count.fetch_add(1, std::memory_order_relaxed) + 1;
}

}  // namespace

StateServices::StateServices(CheckpointMode checkpoint_mode, int threads, bool by_node, MemoryBudget& budget)
    : mode(checkpoint_mode),
      large_checkpoint_bytes(by_node ? kOwnPagesBytes : BufferCache::kMaxBytes),
      pages(budget,
            [by_node](ByteRange range) {
              // A huge page would tie several groups to one node.
              if (by_node) madvise(range.data(), range.size(), MADV_NOHUGEPAGE);
            }),
      id_(next_id()),
      cache_limit_bytes_(std::min<std::size_t>(budget.limit() / 16 / std::max(threads, 1), kMaxCacheBytes)) {}

void StateServices::trim() {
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
