#include "preempt/stack.hpp"

#include <sys/mman.h>

#include <new>

namespace tw::preempt {

Stack::Stack() {
  constexpr std::size_t kSpanBytes = kMappedBytes + kTopAlignment;
  void* span = mmap(nullptr, kSpanBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (span == MAP_FAILED) throw std::bad_alloc();

  auto* const begin = static_cast<std::byte*>(span);
  std::byte* const end = begin + kSpanBytes;
  const std::size_t excess_bytes = reinterpret_cast<std::uintptr_t>(end) % kTopAlignment;
  top_ = end - excess_bytes;
  if (excess_bytes != 0) munmap(top_, excess_bytes);
  munmap(begin, kTopAlignment - excess_bytes);

  if (mprotect(top_ - kOpenBytes, kOpenBytes, PROT_READ | PROT_WRITE) != 0) {
    munmap(top_ - kMappedBytes, kMappedBytes);
    throw std::bad_alloc();
  }
  // A huge page would make every parked fiber cost 2 MiB.
  madvise(top_ - kMappedBytes, kMappedBytes, MADV_NOHUGEPAGE);
}

Stack::~Stack() { munmap(top_ - kMappedBytes, kMappedBytes); }

bool Stack::open_reserve() {
  if (reserve_open_) return false;
  reserve_open_ = mprotect(bottom(), kReserveBytes, PROT_READ | PROT_WRITE) == 0;
  return reserve_open_;
}

void Stack::close_reserve() {
  if (reserve_open_) reserve_open_ = mprotect(bottom(), kReserveBytes, PROT_NONE) != 0;
}

void Stack::release_pages() {
  madvise(bottom(), size() - kKeptBytes, MADV_DONTNEED);
  close_reserve();
}

}  // namespace tw::preempt
