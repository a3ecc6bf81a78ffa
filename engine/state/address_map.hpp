// Which addresses hold LP state, so that `free` can route a pointer without a lock.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace tw::engine {

/// One for the process, as the allocator hooks are.
class AddressMap {
 public:
  /// Address space is mapped and unmapped in aligned multiples of this.
  static constexpr std::size_t kGranuleBytes = std::size_t{1} << 20;

  /// Zeroed memory, or null if the system has none.
  std::byte* map(std::size_t bytes);
  /// Returns false, with nothing changed, if the system refuses.
  bool unmap(std::byte* start, std::size_t bytes);

  [[nodiscard]] bool contains(const void* pointer) const {
    const std::size_t granule = reinterpret_cast<std::uintptr_t>(pointer) / kGranuleBytes;
    if (granule >= kLeaves * kGranulesPerLeaf) return false;
    // Acquire: pairs with the release that published the zeroed leaf.
    const Leaf* leaf = leaves_[granule / kGranulesPerLeaf].load(std::memory_order_acquire);
    // Relaxed: whatever handed the caller its pointer also ordered it after the mapping.
    return leaf != nullptr && (*leaf)[granule % kGranulesPerLeaf].load(std::memory_order_relaxed);
  }

 private:
  static constexpr std::size_t kGranulesPerLeaf = std::size_t{1} << 16;
  static constexpr std::size_t kLeaves = std::size_t{1} << 12;
  using Leaf = std::array<std::atomic<bool>, kGranulesPerLeaf>;

  bool mark(const std::byte* start, std::size_t bytes, bool mapped);

  std::array<std::atomic<Leaf*>, kLeaves> leaves_{};
};

inline constinit AddressMap state_addresses;

}  // namespace tw::engine
