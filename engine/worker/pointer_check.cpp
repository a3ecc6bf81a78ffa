#include "engine/worker/pointer_check.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "engine/host/sizes.hpp"

namespace tw::engine {
namespace {

/// Linux maps nothing for a process outside these bounds, which spares most numbers the system call.
constexpr std::uintptr_t kLowestAddress = std::uintptr_t{1} << 16;
constexpr std::uintptr_t kAddressLimit = std::uintptr_t{1} << 56;

bool is_mapped(std::uintptr_t address) {
  if (address < kLowestAddress || address >= kAddressLimit) return false;
  const int saved_errno = errno;
  unsigned char resident = 0;
  const bool mapped = ::mincore(reinterpret_cast<void*>(address - address % system_page_bytes()), 1, &resident) == 0;
  errno = saved_errno;
  return mapped;
}

}  // namespace

bool holds_address(const EventType& type, const void* event, std::size_t alignment) {
  // Padding may hold whatever was on the stack, so it is cleared in a copy.
  std::vector<std::byte> storage(type.size + alignment);
  void* copy = storage.data();
  std::size_t room = storage.size();
  std::memcpy(std::align(alignment, type.size, copy, room), event, type.size);
  if (type.clear_padding != nullptr) type.clear_padding(copy);

  std::uintptr_t word = 0;
  for (std::size_t at = 0; at + sizeof word <= type.size; at += std::min(alignment, sizeof word)) {
    std::memcpy(&word, static_cast<const std::byte*>(copy) + at, sizeof word);
    if (is_mapped(word)) return true;
  }
  return false;
}

}  // namespace tw::engine
