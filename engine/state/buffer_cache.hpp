// One thread's buffers for small checkpoints.
#pragma once

#include <array>
#include <bit>
#include <cstddef>

#include "engine/state/page_pool.hpp"

namespace tw::engine {

/// Free lists by size class in front of malloc. A buffer may be given to another cache than it was taken from.
class alignas(64) BufferCache {
 public:
  static constexpr std::size_t kMaxBytes = std::size_t{128} << 10;

  BufferCache(PagePool& pages, std::size_t limit_bytes) : pages_(pages), limit_bytes_(limit_bytes) {}
  BufferCache(const BufferCache&) = delete;
  BufferCache& operator=(const BufferCache&) = delete;
  ~BufferCache() { trim(); }

  /// `bytes` is from 33 to kMaxBytes. Null if there is no room.
  void* take(std::size_t bytes) {
    const std::size_t index = class_of(bytes);
    Link* buffer = free_[index];
    if (buffer == nullptr) [[unlikely]] {
      return take_new(bytes_of(index));
    }
    free_[index] = buffer->next;
    cached_bytes_ -= bytes_of(index);
    return buffer;
  }

  void give(void* buffer, std::size_t bytes) {
    const std::size_t index = class_of(bytes);
    free_[index] = new (buffer) Link{free_[index]};
    cached_bytes_ += bytes_of(index);
    if (cached_bytes_ > limit_bytes_) [[unlikely]] {
      shed(limit_bytes_ / 2);
    }
  }

  void trim();

 private:
  struct Link {
    Link* next;
  };

  /// Four classes for each power of two above 32.
  static constexpr std::size_t class_of(std::size_t bytes) {
    const std::size_t shift = std::bit_width(bytes - 1) - 3;
    return 4 * (shift - 4) + ((bytes - 1) >> shift);
  }
  static constexpr std::size_t bytes_of(std::size_t index) { return (index % 4 + 5) << (index / 4 + 3); }

  void* take_new(std::size_t bytes);
  void shed(std::size_t target_bytes);

  std::array<Link*, 48> free_{};
  std::size_t cached_bytes_ = 0;
  PagePool& pages_;
  std::size_t limit_bytes_;
  /// Charged to the budget and not yet spent.
  std::size_t credit_bytes_ = 0;
};

}  // namespace tw::engine
