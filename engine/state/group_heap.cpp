#include "engine/state/group_heap.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/host/node_pages.hpp"
#include "engine/state/state_services.hpp"

namespace tw::engine {
namespace {

constexpr std::size_t kLineBytes = 64;
constexpr std::size_t kMaxSlabBytes = std::size_t{256} << 10;
constexpr std::size_t kMaxPlacedBytes = std::size_t{1} << 46;
/// The daemon holds the heap's lock for this much at a time.
constexpr std::size_t kMoveBytes = std::size_t{1} << 20;

}  // namespace

GroupHeap::GroupHeap(StateServices& services, int node, std::uint32_t colour)
    : services_(services), colour_(colour), node_(node) {}

GroupHeap::~GroupHeap() {
  for (const auto& [start, bytes] : runs_) services_.pages.give({start, bytes}, node_);
}

std::byte* GroupHeap::place(std::uint32_t group, std::size_t bytes, std::size_t alignment) {
  if (bytes > kMaxPlacedBytes) return nullptr;
  const std::lock_guard lock{mutex_};
  charge_ = Charge::refusable;
  std::byte* block = nullptr;
  if (bytes >= kOwnPagesBytes) {
    block = take_locked(bytes + (alignment > kPageBytes ? alignment : 0));
    if (block == nullptr) return nullptr;
    block = align_up(block, alignment);
  } else {
    // Two groups may come to run on two workers, so they share no cache line.
    if (std::exchange(last_group_, group) != group) alignment = std::max(alignment, kLineBytes);
    const std::size_t padding = align_up(unplaced_.data(), alignment) - unplaced_.data();
    if (unplaced_.empty() || padding + bytes > unplaced_.size()) {
      alignment = std::max(alignment, kLineBytes);
      if (!refill_unplaced(bytes, alignment)) return nullptr;
    }
    block = align_up(unplaced_.data(), alignment);
    unplaced_ = {block + bytes, unplaced_.data() + unplaced_.size()};
    placed_bytes_ += bytes;
  }
  std::memset(block, 0, bytes);
  return block;
}

bool GroupHeap::refill_unplaced(std::size_t bytes, std::size_t alignment) {
  // With very many small LPs, every event would otherwise miss in the TLB.
  if (node_ == kAnyNode && placed_bytes_ >= kHugePageBytes / 2 && alignment <= kPageBytes) {
    if (std::byte* page = services_.pages.take_huge_page()) {
      runs_.emplace(page, kHugePageBytes);
      unplaced_ = {page, kHugePageBytes};
      return true;
    }
  }
  const std::size_t count = std::max<std::size_t>(std::min(placed_bytes_ / 2, kMaxSlabBytes) / (bytes + 1), 1);
  const std::size_t stagger = placed_bytes_ == 0 && bytes < kPageBytes / 4 ? colour_ % 32 * kLineBytes : 0;
  const std::size_t length = stagger + count * bytes + alignment;
  std::byte* fresh = take_locked(length);
  if (fresh != nullptr) unplaced_ = {fresh + stagger, fresh + length};
  return fresh != nullptr;
}

std::byte* GroupHeap::take(std::size_t bytes, Charge charge) {
  const std::lock_guard lock{mutex_};
  charge_ = charge;
  return take_locked(bytes);
}

void GroupHeap::give(ByteRange block) {
  const std::lock_guard lock{mutex_};
  if (block.size() >= kOwnPagesBytes) {
    give_run(block.data());
  } else {
    blocks_.free(block.data(), *this);
  }
}

bool GroupHeap::retarget(int node) {
  const std::lock_guard lock{mutex_};
  if (std::exchange(node_, node) == node) return false;
  return !std::exchange(unsettled_, true);
}

std::uint64_t GroupHeap::move_to_target() {
  std::uint64_t moved = 0;
  std::byte* cursor = nullptr;
  for (int target = kAnyNode;;) {
    // Held over the move, so that no page is moved after another group has been given it.
    const std::lock_guard lock{mutex_};
    if (std::exchange(target, node_) != node_) cursor = nullptr;
    auto run = runs_.upper_bound(cursor);
    if (run != runs_.begin() && std::prev(run)->first + std::prev(run)->second > cursor) --run;
    if (run == runs_.end()) {
      unsettled_ = false;
      return moved;
    }
    cursor = std::max(cursor, run->first);
    const std::size_t bytes = std::min<std::size_t>(run->first + run->second - cursor, kMoveBytes);
    moved += move_to_node({cursor, bytes}, target);
    cursor += bytes;
  }
}

std::byte* GroupHeap::take_locked(std::size_t bytes) {
  if (bytes >= kOwnPagesBytes) return take_run(round_up(bytes, kPageBytes));
  return static_cast<std::byte*>(blocks_.allocate(bytes, *this));
}

ByteRange GroupHeap::grow(std::size_t bytes) {
  const std::size_t least = round_up(bytes + sizeof(Arena::Tag), kPageBytes);
  std::size_t length = std::max(least, round_up(std::min(slab_bytes_ / 2, kMaxSlabBytes), kPageBytes));
  std::byte* slab = take_run(length);
  if (slab == nullptr && length > least) slab = take_run(length = least);
  if (slab == nullptr) return {};
  slab_bytes_ += length;
  return {slab + sizeof(Arena::Tag), slab + length};
}

void GroupHeap::release(std::byte* start) {
  std::byte* slab = start - sizeof(Arena::Tag);
  slab_bytes_ -= runs_.at(slab);
  give_run(slab);
}

std::byte* GroupHeap::take_run(std::size_t bytes) {
  std::byte* run = services_.pages.take(bytes, node_, charge_);
  if (run != nullptr) runs_.emplace(run, bytes);
  return run;
}

void GroupHeap::give_run(std::byte* start) {
  const ByteRange run{start, runs_.extract(start).mapped()};
  if (unsettled_) {
    services_.pages.discard(run);
  } else {
    services_.pages.give(run, node_);
  }
}

}  // namespace tw::engine
