#include "engine/state/region.hpp"

#include <cstring>

#include "engine/state/group_heap.hpp"
#include "preempt/arch/processor.hpp"

namespace tw::engine {
namespace {

/// With more marked chunks than this, a whole page is quicker to compare.
constexpr int kSparseChunks = 16;

}  // namespace

std::size_t Region::block_bytes(std::size_t bytes) {
  return sizeof(Region) + words_for(bytes) * sizeof(std::uint64_t) + kChunkBytes + bytes;
}

Region* Region::make(GroupHeap& heap, ByteRange live, std::size_t exempt_bytes) {
  std::byte* block = heap.take(block_bytes(live.size()));
  if (block == nullptr) return nullptr;
  std::byte* copy = align_down(block + block_bytes(live.size()) - live.size(), kChunkBytes);
  auto* region = new (block) Region{live, copy, exempt_bytes};
  region->mark_none();
  std::memcpy(copy, live.data(), live.size());
  return region;
}

void Region::destroy(GroupHeap& heap) { heap.give({reinterpret_cast<std::byte*>(this), block_bytes(live_.size())}); }

void Region::narrow() {
  static const preempt::arch::ComparePage compare_page = preempt::arch::page_comparers().front();
  const std::span<std::uint64_t> words = dirty();
  if ((words[0] & 1) != 0) std::memcpy(copy_, live_.data(), exempt_bytes_);
  std::size_t changed = 0;
  for (std::size_t word = 0; word < words.size(); ++word) {
    if (words[word] == 0) continue;
    const std::size_t page = word * kPageBytes;
    if (page + kPageBytes <= live_.size() && std::popcount(words[word]) > kSparseChunks) {
      words[word] &= compare_page(&live_[page], copy_ + page);
    } else {
      for (std::uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
        const std::size_t offset = page + std::countr_zero(bits) * kChunkBytes;
        const std::size_t bytes = std::min(kChunkBytes, live_.size() - offset);
        if (std::memcmp(&live_[offset], copy_ + offset, bytes) == 0) words[word] &= ~(bits & -bits);
      }
    }
    changed += words[word] != 0 ? 1 : 0;
  }
  changed_pages_ = changed;
}

void Region::revert() {
  for_each_run([&](std::size_t offset, std::size_t bytes) {
    const std::size_t first = std::max(offset, exempt_bytes_);
    std::memcpy(&live_[first], copy_ + first, offset + bytes - first);
  });
  mark_none();
}

}  // namespace tw::engine
