#include "engine/state/earlier_memory.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <fstream>
#include <string>

namespace tw::engine {

EarlierMemory::EarlierMemory() {
  std::ifstream maps{"/proc/self/maps"};
  for (std::string line; std::getline(maps, line);) {
    std::uintptr_t first = 0;
    std::uintptr_t end = 0;
    char writable = '-';
    // NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers.
    std::sscanf(line.c_str(), "%" SCNxPTR "-%" SCNxPTR " %*c%c", &first, &end, &writable);
    // A mapping that grew between two reads is listed twice.
    if (!bounds_.empty()) first = std::max(first, bounds_.back());
    if (writable == 'w' && first < end) bounds_.insert(bounds_.end(), {first, end});
  }
  // Release and acquire: a reader sees the whole list.
  current.store(this, std::memory_order_release);
}

EarlierMemory::~EarlierMemory() { current.store(nullptr, std::memory_order_release); }

bool EarlierMemory::contains(const void* pointer) {
  const EarlierMemory* memory = current.load(std::memory_order_acquire);
  if (memory == nullptr) return false;
  const auto next = std::ranges::upper_bound(memory->bounds_, reinterpret_cast<std::uintptr_t>(pointer));
  return (next - memory->bounds_.begin()) % 2 == 1;
}

}  // namespace tw::engine
