// The pages that a group of LPs owns, and the blocks that are cut from them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>

#include "engine/host/migration_daemon.hpp"
#include "engine/state/arena.hpp"
#include "engine/state/page_pool.hpp"

namespace tw::engine {

struct StateServices;

/// Holds fixed blocks, arena segments and large checkpoints. Thread-safe: where pages never move, all the groups that
/// start on one worker share a heap, which packs them far better than a page each.
class GroupHeap final : public MovablePages, private SegmentSource {
 public:
  /// `colour` staggers the first block, lest the hot lines of all heaps fall into the same cache sets.
  GroupHeap(StateServices& services, int node, std::uint32_t colour);
  GroupHeap(const GroupHeap&) = delete;
  GroupHeap& operator=(const GroupHeap&) = delete;
  ~GroupHeap() override;

  /// See StateSpace::place.
  std::byte* place(std::uint32_t group, std::size_t bytes, std::size_t alignment);

  /// Aligned to 16, or from kOwnPagesBytes up to a page. The contents are arbitrary. Null if there is no room.
  std::byte* take(std::size_t bytes, Charge charge = Charge::refusable);
  void give(ByteRange block);

  /// Sends new pages to `node`. Returns whether the heap must now be queued for the daemon.
  bool retarget(int node);
  std::uint64_t move_to_target() override;

  [[nodiscard]] StateServices& services() const { return services_; }

 private:
  ByteRange grow(std::size_t bytes) override;
  void release(std::byte* start) override;
  bool refill_unplaced(std::size_t bytes, std::size_t alignment);
  std::byte* take_locked(std::size_t bytes);
  std::byte* take_run(std::size_t bytes);
  void give_run(std::byte* start);

  StateServices& services_;
  std::mutex mutex_;
  Arena blocks_;
  Charge charge_ = Charge::refusable;
  std::map<std::byte*, std::size_t> runs_;
  std::size_t slab_bytes_ = 0;
  std::uint32_t colour_;

  ByteRange unplaced_;
  std::size_t placed_bytes_ = 0;
  std::uint32_t last_group_ = 0;

  int node_;
  /// Some pages may be on another node.
  bool unsettled_ = false;
};

}  // namespace tw::engine
