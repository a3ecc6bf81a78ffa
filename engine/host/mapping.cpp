#include "engine/host/mapping.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <new>

#include "engine/host/sizes.hpp"

namespace tw::engine {

Mapping::Mapping(std::size_t bytes, Use use) {
  const std::size_t page = system_page_bytes();
  const std::size_t size = (bytes / page + (bytes % page != 0 || bytes == 0 ? 1 : 0)) * page;
  const std::size_t slack = use == Use::dense && size >= kHugePageBytes ? kHugePageBytes : 0;
  void* start = mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  data_ = start;
  size_ = size;
  if (slack == 0) return;

  const std::size_t before = -reinterpret_cast<std::uintptr_t>(start) % kHugePageBytes;
  data_ = static_cast<std::byte*>(start) + before;
  if (before != 0) munmap(start, before);
  munmap(data() + size, slack - before);
  madvise(data_, size, MADV_HUGEPAGE);
}

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, size_);
}

}  // namespace tw::engine
