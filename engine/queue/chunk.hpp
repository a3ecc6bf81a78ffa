// Events in bulk: the unit in which queues grow and mail travels.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <span>
#include <vector>

#include "engine/host/mapping.hpp"
#include "engine/host/memory_budget.hpp"
#include "engine/host/node_pages.hpp"
#include "engine/queue/keys.hpp"
#include "preempt/arch/instructions.hpp"

namespace tw::engine {

class ChunkPool;

struct alignas(64) Chunk {
  static constexpr std::size_t kCapacity = 15;

  Chunk* next;
  ChunkPool* home;
  std::size_t count;
  alignas(64) std::array<Event, kCapacity> slots;

  [[nodiscard]] std::span<const Event> events() const { return {slots.data(), count}; }
};

/// One thread's chunks. A chunk mailed to another thread comes back, so the pool stays on one NUMA node: `node`, or
/// else its owner's.
class ChunkPool {
 public:
  explicit ChunkPool(MemoryBudget& budget, int node = kAnyNode) : budget_(budget), node_(node) {}
  ChunkPool(const ChunkPool&) = delete;
  ChunkPool& operator=(const ChunkPool&) = delete;
  ~ChunkPool();

  Chunk* take() {
    if (free_ == nullptr) [[unlikely]] {
      refill();
    }
    Chunk* const chunk = std::exchange(free_, free_->next);
    // One that has been mailed is still in its reader's cache.
    if (free_ != nullptr) {
      preempt::arch::prefetch_line_for_writing(free_);
      preempt::arch::prefetch_line_for_writing(free_->slots.data());
    }
    return chunk;
  }
  /// By the owner.
  void give(Chunk* chunk) { chunk->next = std::exchange(free_, chunk); }
  /// By any thread: sends each chunk of a list to its own pool.
  static void return_to_pools(Chunk* list);

  /// Unmaps the slabs that are wholly free.
  void trim();

 private:
  void refill();
  [[nodiscard]] std::size_t next_slab_bytes() const;

  MemoryBudget& budget_;
  int node_;
  Chunk* free_ = nullptr;
  std::vector<Mapping> slabs_;
  std::size_t mapped_bytes_ = 0;
  /// The part of the newest slab that has never been handed out.
  std::span<Chunk> fresh_;
  alignas(64) std::atomic<Chunk*> returned_{nullptr};
};

/// An unordered, growing set of events.
class EventBag {
 public:
  void add(const Event& event, ChunkPool& pool) {
    if (next_ == end_) [[unlikely]] {
      extend(pool);
    }
    *next_++ = event;
    // Bags are filled in turn, in no order that the processor could foresee. The line past a chunk's end may be in
    // use on another core.
    preempt::arch::prefetch_line_for_writing(next_ != end_ ? next_ : next_ - 1);
  }
  [[nodiscard]] bool empty() const { return chunks_ == nullptr; }
  [[nodiscard]] std::size_t size() const { return capacity_ - static_cast<std::size_t>(end_ - next_); }

  template <class Visit>
  void for_each(Visit& visit) const {
    for (const Chunk* chunk = chunks_; chunk != nullptr; chunk = chunk->next) {
      const Event* const end = chunk == chunks_ ? next_ : chunk->slots.data() + Chunk::kCapacity;
      for (const Event* event = chunk->slots.data(); event != end; ++event) visit(*event);
    }
  }
  /// Empties the bag and returns its chunks, newest first.
  Chunk* release() {
    if (chunks_ != nullptr) chunks_->count = static_cast<std::size_t>(next_ - chunks_->slots.data());
    return std::exchange(*this, {}).chunks_;
  }

 private:
  void extend(ChunkPool& pool);

  Event* next_ = nullptr;
  Event* end_ = nullptr;
  Chunk* chunks_ = nullptr;
  std::size_t capacity_ = 0;
};

}  // namespace tw::engine
