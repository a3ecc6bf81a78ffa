#include "engine/state/buffer_cache.hpp"

#include <cstdlib>
#include <utility>

namespace tw::engine {
namespace {

constexpr std::size_t kCreditStepBytes = std::size_t{64} << 10;

}  // namespace

void BufferCache::trim() {
  shed(0);
  pages_.budget().release(std::exchange(credit_bytes_, 0));
}

void* BufferCache::take_new(std::size_t bytes) {
  const std::size_t cost = bytes + kMallocOverheadBytes;
  if (credit_bytes_ < cost) {
    if (pages_.try_charge(cost + kCreditStepBytes)) {
      credit_bytes_ += cost + kCreditStepBytes;
    } else {
      trim();
      if (!pages_.try_charge(cost)) return nullptr;
      credit_bytes_ = cost;
    }
  }
  void* buffer = std::malloc(bytes);
  if (buffer != nullptr) credit_bytes_ -= cost;
  return buffer;
}

void BufferCache::shed(std::size_t target_bytes) {
  std::size_t freed = 0;
  // A buffer from each class in turn, so that classes which are no longer asked for are emptied.
  while (cached_bytes_ > target_bytes) {
    for (std::size_t index = 0; index < free_.size(); ++index) {
      if (free_[index] == nullptr) continue;
      std::free(std::exchange(free_[index], free_[index]->next));
      cached_bytes_ -= bytes_of(index);
      freed += bytes_of(index) + kMallocOverheadBytes;
    }
  }
  pages_.budget().release(freed);
}

}  // namespace tw::engine
