#include "engine/state/address_map.hpp"

#include <sys/mman.h>

#include <new>

#include "engine/host/sizes.hpp"

namespace tw::engine {

std::byte* AddressMap::map(std::size_t bytes) {
  const std::size_t padded = bytes + kGranuleBytes;
  void* mapping = mmap(nullptr, padded, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  auto* first = static_cast<std::byte*>(mapping);
  // The kernel maps downwards, so keeping the upper part lets this mapping merge with the last.
  std::byte* start = align_up(first + 1, kGranuleBytes);
  munmap(first, start - first);
  if (start + bytes != first + padded) munmap(start + bytes, first + padded - (start + bytes));
  if (mark(start, bytes, true)) return start;
  unmap(start, bytes);
  return nullptr;
}

bool AddressMap::unmap(std::byte* start, std::size_t bytes) {
  // First, since libc may be given these addresses as soon as they are unmapped.
  mark(start, bytes, false);
  if (munmap(start, bytes) == 0) return true;
  mark(start, bytes, true);
  return false;
}

bool AddressMap::mark(const std::byte* start, std::size_t bytes, bool mapped) {
  const std::size_t first = reinterpret_cast<std::uintptr_t>(start) / kGranuleBytes;
  for (std::size_t granule = first; granule < first + bytes / kGranuleBytes; ++granule) {
    std::atomic<Leaf*>& slot = leaves_.at(granule / kGranulesPerLeaf);
    // Acquire and release: a leaf is zeroed before another thread reads it.
    Leaf* leaf = slot.load(std::memory_order_acquire);
    if (leaf == nullptr) {
      auto* fresh = new (std::nothrow) Leaf{};
      if (fresh == nullptr) return false;
      if (slot.compare_exchange_strong(leaf, fresh, std::memory_order_acq_rel)) {
        leaf = fresh;
      } else {
        delete fresh;
      }
    }
    // Relaxed: see `contains`.
    (*leaf)[granule % kGranulesPerLeaf].store(mapped, std::memory_order_relaxed);
  }
  return true;
}

}  // namespace tw::engine
