#include "engine/queue/chunk.hpp"

#include <algorithm>
#include <functional>

namespace tw::engine {

ChunkPool::~ChunkPool() { budget_.release(mapped_bytes_); }

std::size_t ChunkPool::next_slab_bytes() const {
  constexpr std::size_t kFirstSlabForNode = std::size_t{32} << 10;
  constexpr std::size_t kSmallSlab = std::size_t{128} << 10;
  constexpr std::size_t kHugeSlab = std::size_t{2} << 20;
  const bool roomy = budget_.limit() / 128 >= kHugeSlab;
  // Every thread has a pool for each other node, and most hold little. So those start small, and double.
  if (node_ != kAnyNode) return std::clamp(mapped_bytes_, kFirstSlabForNode, roomy ? kHugeSlab : kSmallSlab);
  return roomy && mapped_bytes_ >= 2 * kSmallSlab ? kHugeSlab : kSmallSlab;
}

void ChunkPool::refill() {
  // Acquire: the other thread has finished reading the chunks that it returned.
  if (returned_.load(std::memory_order_relaxed) != nullptr)
    free_ = returned_.exchange(nullptr, std::memory_order_acquire);
  if (free_ != nullptr) return;

  if (fresh_.empty()) {
    const Mapping& slab = slabs_.emplace_back(next_slab_bytes());
    prefer_node({slab.data(), slab.size()}, node_);
    mapped_bytes_ += slab.size();
    budget_.charge(slab.size());
    fresh_ = {slab.data<Chunk>(), slab.size() / sizeof(Chunk)};
  }
  fresh_.front().home = this;
  give(&fresh_.front());
  fresh_ = fresh_.subspan(1);
}

void ChunkPool::return_to_pools(Chunk* list) {
  while (list != nullptr) {
    Chunk* const first = list;
    Chunk* last = first;
    while (last->next != nullptr && last->next->home == first->home) last = last->next;
    list = last->next;
    std::atomic<Chunk*>& returned = first->home->returned_;
    last->next = returned.load(std::memory_order_relaxed);
    // Release: pairs with `refill`. The owner only ever takes the whole stack, so there is no ABA.
    while (!returned.compare_exchange_weak(last->next, first, std::memory_order_release, std::memory_order_relaxed)) {
    }
  }
}

void ChunkPool::trim() {
  std::vector<Chunk*> idle;
  for (Chunk* list : {std::exchange(free_, nullptr), returned_.exchange(nullptr, std::memory_order_acquire)}) {
    for (; list != nullptr; list = list->next) idle.push_back(list);
  }
  for (Chunk& chunk : std::exchange(fresh_, {})) idle.push_back(&chunk);
  std::ranges::sort(idle);

  std::erase_if(slabs_, [&](const Mapping& slab) {
    const std::size_t count = slab.size() / sizeof(Chunk);
    const auto first = std::ranges::lower_bound(idle, slab.data<Chunk>());
    const auto last = std::ranges::lower_bound(idle, slab.data<Chunk>() + count);
    if (static_cast<std::size_t>(last - first) == count) {
      mapped_bytes_ -= slab.size();
      budget_.release(slab.size());
      return true;
    }
    std::for_each(first, last, [&](Chunk* chunk) {
      chunk->home = this;
      give(chunk);
    });
    return false;
  });
}

void EventBag::extend(ChunkPool& pool) {
  Chunk* chunk = pool.take();
  chunk->next = std::exchange(chunks_, chunk);
  chunk->count = Chunk::kCapacity;
  next_ = chunk->slots.data();
  end_ = next_ + Chunk::kCapacity;
  capacity_ += Chunk::kCapacity;
}

}  // namespace tw::engine
