// A fixed block or a segment, with its shadow copy and its dirty-chunk bitmap.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "engine/host/sizes.hpp"

namespace tw::engine {

/// The unit of an incremental checkpoint. A page has 64 chunks, which take one word of a bitmap.
inline constexpr std::size_t kChunkBytes = 64;

class GroupHeap;

/// A chunk in which the live bytes differ from the copy is either marked dirty, or known to the region's tracker.
class Region {
 public:
  /// Copies `live`, whose first `exempt_bytes` (under a chunk) are not state. Only a region made `with_samples`
  /// has the bitmap `sampled`. Null if there is no room.
  static Region* make(GroupHeap& heap, ByteRange live, std::size_t exempt_bytes, bool with_samples);
  void destroy(GroupHeap& heap);

  [[nodiscard]] ByteRange live() const { return live_; }
  [[nodiscard]] std::byte* copy() const { return copy_; }
  /// A word for each page's worth of chunks.
  [[nodiscard]] std::span<std::uint64_t> dirty() {
    return {reinterpret_cast<std::uint64_t*>(this + 1), words_for(live_.size())};
  }
  /// The chunks in which a store has been sampled since the last `mark_sampled`.
  [[nodiscard]] std::span<std::uint64_t> sampled() {
    return {std::to_address(dirty().end()), with_samples_ ? dirty().size() : 0};
  }
  /// No other LP's bytes are on its pages, and it starts one.
  [[nodiscard]] bool owns_pages() const { return live_.size() >= kOwnPagesBytes; }

  /// `offset` is in the region; `bytes` is not zero, and may reach beyond it.
  void mark(std::size_t offset, std::size_t bytes) {
    const std::size_t first = offset / kChunkBytes;
    const std::size_t last = (offset + std::min(bytes, live_.size() - offset) - 1) / kChunkBytes;
    const std::span<std::uint64_t> words = dirty();
    std::uint64_t mask = ~std::uint64_t{0} << (first % 64);
    for (std::size_t word = first / 64; word < last / 64; ++word, mask = ~std::uint64_t{0}) words[word] |= mask;
    words[last / 64] |= mask & (~std::uint64_t{0} >> (63 - last % 64));
  }
  void mark_all() { mark(0, live_.size()); }
  void mark_none() { std::ranges::fill(dirty(), 0); }

  void note_sample(std::size_t offset) {
    const std::size_t chunk = offset / kChunkBytes;
    sampled()[chunk / 64] |= std::uint64_t{1} << (chunk % 64);
  }

  /// Unmarks the chunks that equal their copy.
  void narrow();
  /// After `narrow`: marks the sampled chunks too, whatever they hold, and forgets the samples.
  void mark_sampled();
  /// As those two last found.
  [[nodiscard]] std::size_t changed_pages() const { return changed_pages_; }
  /// Puts the copy back in every marked chunk, and unmarks it.
  void revert();

  /// Calls `visit(offset, bytes)` for each run of marked chunks.
  template <class Visit>
  void for_each_run(Visit visit) {
    std::size_t start = 0;
    std::size_t end = 0;
    const std::span<std::uint64_t> words = dirty();
    for (std::size_t word = 0; word < words.size(); ++word) {
      for (std::uint64_t bits = words[word]; bits != 0;) {
        const std::size_t first = std::countr_zero(bits);
        const std::size_t offset = word * kPageBytes + first * kChunkBytes;
        if (offset != end) {
          if (end != start) visit(start, end - start);
          start = offset;
        }
        end = std::min(offset + std::countr_one(bits >> first) * kChunkBytes, live_.size());
        bits &= bits + (std::uint64_t{1} << first);
      }
    }
    if (end != start) visit(start, end - start);
  }

  /// Kept by the `pages` tracker.
  struct PageHistory {
    bool watched = false;
    /// Pages that are open to writes, as of the last collection.
    std::size_t open = 0;
    /// Pages compared since all were last protected.
    std::size_t compared = 0;
  } pages;

 private:
  Region(ByteRange live, std::byte* copy, std::size_t exempt_bytes, bool with_samples)
      : live_(live),
        copy_(copy),
        exempt_bytes_(static_cast<std::uint32_t>(exempt_bytes)),
        with_samples_(with_samples) {}
  static std::size_t words_for(std::size_t bytes) { return (bytes + kPageBytes - 1) / kPageBytes; }
  static std::size_t block_bytes(std::size_t bytes, bool with_samples);

  ByteRange live_;
  std::byte* copy_;
  std::uint32_t exempt_bytes_;
  bool with_samples_;
  std::size_t changed_pages_ = 0;
};

}  // namespace tw::engine
