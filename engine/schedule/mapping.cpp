#include "engine/schedule/mapping.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <new>

namespace tw::engine {

Mapping::Mapping(std::size_t bytes, Use use) {
  constexpr std::size_t kPage = 4096;
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  const std::size_t size = (bytes / kPage + (bytes % kPage != 0 || bytes == 0 ? 1 : 0)) * kPage;
  const std::size_t slack = use == Use::dense && size >= kHugePage ? kHugePage : 0;
  void* start = mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  data_ = start;
  size_ = size;
  if (slack == 0) return;

  const std::size_t before = -reinterpret_cast<std::uintptr_t>(start) % kHugePage;
  data_ = static_cast<std::byte*>(start) + before;
  if (before != 0) munmap(start, before);
  munmap(data() + size, slack - before);
  madvise(data_, size, MADV_HUGEPAGE);
}

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, size_);
}

}  // namespace tw::engine
