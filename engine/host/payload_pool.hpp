// One thread's blocks for the payloads of events.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "engine/host/mapping.hpp"
#include "engine/host/memory_budget.hpp"
#include "engine/host/node_pages.hpp"

namespace tw::engine {

/// Free lists by size. A block that another thread frees comes back without a lock, so a flow of events in one
/// direction needs no new memory, and the pool stays on one NUMA node: `node`, or else its owner's.
class PayloadPool {
 public:
  static constexpr std::size_t kMaxBytes = 1024;

  explicit PayloadPool(MemoryBudget& budget, int node = kAnyNode) : budget_(budget), node_(node) {}
  PayloadPool(const PayloadPool&) = delete;
  PayloadPool& operator=(const PayloadPool&) = delete;
  ~PayloadPool() { budget_.release(slabs_.size() * kSlabBytes); }

  /// By the owner. `bytes` is from 1 to kMaxBytes, and the block is aligned to 64. Throws std::bad_alloc.
  std::byte* take(std::size_t bytes) {
    Block*& head = free_[lines_for(bytes) - 1];
    if (head == nullptr) [[unlikely]] {
      refill(lines_for(bytes));
    }
    return reinterpret_cast<std::byte*>(std::exchange(head, head->next));
  }
  /// By the owner.
  void give(std::byte* block, std::size_t bytes) { keep(new (block) Block{nullptr, lines_for(bytes)}); }
  /// By any other thread.
  void give_back(std::byte* block, std::size_t bytes);

  /// Unmaps the slabs that are wholly free. No other call may run meanwhile.
  void trim();

 private:
  static constexpr std::size_t kLineBytes = 64;
  static constexpr std::size_t kSlabBytes = std::size_t{32} << 10;

  struct Block {
    Block* next;
    std::size_t lines;
  };

  static constexpr std::size_t lines_for(std::size_t bytes) { return (bytes + kLineBytes - 1) / kLineBytes; }
  void keep(Block* block) { block->next = std::exchange(free_[block->lines - 1], block); }
  void keep_returned();
  void keep_fresh(std::size_t lines);
  void refill(std::size_t lines);

  std::array<Block*, kMaxBytes / kLineBytes> free_{};
  MemoryBudget& budget_;
  int node_;
  std::vector<Mapping> slabs_;
  /// The part of the newest slab that has never been handed out.
  std::span<std::byte> fresh_;
  alignas(64) std::atomic<Block*> returned_{nullptr};
};

}  // namespace tw::engine
