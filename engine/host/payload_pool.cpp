#include "engine/host/payload_pool.hpp"

#include <algorithm>
#include <numeric>

namespace tw::engine {

void PayloadPool::give_back(std::byte* block, std::size_t bytes) {
  auto* const returned = new (block) Block{returned_.load(std::memory_order_relaxed), lines_for(bytes)};
  // Release: pairs with `keep_returned`. The owner only ever takes the whole stack, so there is no ABA.
  while (!returned_.compare_exchange_weak(returned->next, returned, std::memory_order_release,
                                          std::memory_order_relaxed)) {
  }
}

void PayloadPool::keep_returned() {
  if (returned_.load(std::memory_order_relaxed) == nullptr) return;
  // Acquire: the other threads have finished reading these blocks.
  for (Block* block = returned_.exchange(nullptr, std::memory_order_acquire); block != nullptr;) {
    keep(std::exchange(block, block->next));
  }
}

void PayloadPool::keep_fresh(std::size_t lines) {
  give(fresh_.data(), lines * kLineBytes);
  fresh_ = fresh_.subspan(lines * kLineBytes);
}

void PayloadPool::refill(std::size_t lines) {
  keep_returned();
  if (free_[lines - 1] != nullptr) return;
  if (fresh_.size() < lines * kLineBytes) {
    if (!fresh_.empty()) keep_fresh(fresh_.size() / kLineBytes);
    fresh_ = {slabs_.emplace_back(kSlabBytes).data(), kSlabBytes};
    prefer_node(fresh_, node_);
    budget_.charge(kSlabBytes);
  }
  keep_fresh(lines);
}

void PayloadPool::trim() {
  keep_returned();
  while (!fresh_.empty()) keep_fresh(std::min(fresh_.size(), kMaxBytes) / kLineBytes);
  std::vector<Block*> idle;
  for (Block* list : std::exchange(free_, {})) {
    for (; list != nullptr; list = list->next) idle.push_back(list);
  }
  std::ranges::sort(idle);

  std::erase_if(slabs_, [&](const Mapping& slab) {
    const auto first = std::ranges::lower_bound(idle, slab.data<Block>());
    const auto last = std::ranges::lower_bound(idle, reinterpret_cast<Block*>(slab.data() + kSlabBytes));
    const auto add = [](std::size_t lines, const Block* block) { return lines + block->lines; };
    if (std::accumulate(first, last, std::size_t{0}, add) * kLineBytes == kSlabBytes) {
      budget_.release(kSlabBytes);
      return true;
    }
    std::for_each(first, last, [&](Block* block) { keep(block); });
    return false;
  });
}

}  // namespace tw::engine
