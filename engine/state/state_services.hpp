// What the LPs of one StateSpace have in common.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_set>

#include "engine/job/checkpoint_mode.hpp"
#include "engine/state/buffer_cache.hpp"
#include "engine/state/page_pool.hpp"
#include "engine/state/trackers/tracker_set.hpp"

namespace tw::engine {

struct Tracking;

struct StateServices {
  StateServices(CheckpointMode checkpoint_mode, const TrackerOptions& options, int threads, bool by_node,
                MemoryBudget& budget);

  /// The calling thread's cache.
  BufferCache& buffers() { return recent_.owner == id_ ? *recent_.cache : find_buffers(); }
  /// Charges the budget for the object, and has `trim` free its shadow copy when no checkpoint needs that.
  void add_tracking(Tracking& tracking);
  void remove_tracking(Tracking& tracking);
  void trim();

  const CheckpointMode mode;
  /// A checkpoint of this size or more is on its group's pages.
  const std::size_t large_checkpoint_bytes;
  TrackerSet trackers;
  PagePool pages;

 private:
  struct Recent {
    std::uint64_t owner;
    BufferCache* cache;
  };

  BufferCache& find_buffers();

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Recent recent_{};
  /// Identifies this object in `recent_`. Its address would not do, since a later object may reuse that.
  const std::uint64_t id_;
  const std::size_t cache_limit_bytes_;
  std::mutex mutex_;
  std::map<std::thread::id, BufferCache> caches_;
  std::unordered_set<Tracking*> tracked_;
};

}  // namespace tw::engine
