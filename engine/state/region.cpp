#include "engine/state/region.hpp"

#include <cstring>
#include <utility>

#include "engine/state/group_heap.hpp"
#include "preempt/arch/processor.hpp"

namespace tw::engine {
namespace {

/// With more marked chunks than this, a whole page is quicker to compare.
constexpr int kSparseChunks = 16;

}  // namespace

std::size_t Region::block_bytes(std::size_t bytes, bool with_samples) {
  return sizeof(Region) + (with_samples ? 2 : 1) * words_for(bytes) * sizeof(std::uint64_t) + kChunkBytes + bytes;
}

Region* Region::make(GroupHeap& heap, ByteRange live, std::size_t exempt_bytes, bool with_samples) {
  const std::size_t bytes = block_bytes(live.size(), with_samples);
  std::byte* block = heap.take(bytes);
  if (block == nullptr) return nullptr;
  std::byte* copy = align_down(block + bytes - live.size(), kChunkBytes);
  auto* region = new (block) Region{live, copy, exempt_bytes, with_samples};
  region->mark_none();
  std::ranges::fill(region->sampled(), 0);
  std::memcpy(copy, live.data(), live.size());
  return region;
}

void Region::destroy(GroupHeap& heap) {
  heap.give({reinterpret_cast<std::byte*>(this), block_bytes(live_.size(), with_samples_)});
}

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

void Region::mark_sampled() {
  for (std::size_t word = 0; word < sampled().size(); ++word) {
    if (dirty()[word] == 0 && sampled()[word] != 0) ++changed_pages_;
    dirty()[word] |= std::exchange(sampled()[word], 0);
  }
}

void Region::revert() {
  for_each_run([&](std::size_t offset, std::size_t bytes) {
    const std::size_t first = std::max<std::size_t>(offset, exempt_bytes_);
    std::memcpy(&live_[first], copy_ + first, offset + bytes - first);
  });
  mark_none();
}

}  // namespace tw::engine
