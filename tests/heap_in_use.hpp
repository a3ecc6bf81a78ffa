// What the C library's allocator has handed out.
#pragma once

#include <malloc.h>

#include <cstddef>

namespace tw::tests {

struct HeapInUse {
  /// The size of its arenas, and how much of that is allocated.
  std::size_t arena_bytes;
  std::size_t small_bytes;
  /// In blocks that have a mapping each.
  std::size_t mapped_bytes;
};

inline HeapInUse heap_in_use() {
#if __GLIBC_PREREQ(2, 33)
  const struct mallinfo2 heap = mallinfo2();
  return {heap.arena, heap.uordblks, heap.hblkhd};
#else
  // The older call counts in 32 bits.
  const struct mallinfo heap = mallinfo();
  return {static_cast<unsigned>(heap.arena), static_cast<unsigned>(heap.uordblks), static_cast<unsigned>(heap.hblkhd)};
#endif
}

}  // namespace tw::tests
