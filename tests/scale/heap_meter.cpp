#include "tests/scale/heap_meter.hpp"

#include <malloc.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "tests/simulated/machine/scheduler.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's own names for its allocator
extern "C" void* __libc_memalign(std::size_t alignment, std::size_t bytes);
extern "C" void __libc_free(void* block);
// NOLINTEND(bugprone-reserved-identifier)

namespace tw::scale {
namespace {

constexpr int kMostRanks = 4096;

/// The last bytes of each block.
struct Owner {
  std::int32_t rank;
  std::uint32_t run;
};

std::uint32_t this_run = 0;
std::array<std::int64_t, kMostRanks> held_bytes;
std::array<std::int64_t, kMostRanks> peak_bytes;

std::size_t room_in(void* block) { return malloc_usable_size(block) - sizeof(Owner); }

void* allocate(std::size_t alignment, std::size_t bytes) {
  void* const block = __libc_memalign(alignment, bytes + sizeof(Owner));
  if (block == nullptr) return nullptr;
  const simulated::Scheduler* const scheduler = simulated::Scheduler::running();
  const Owner owner{scheduler != nullptr && scheduler->is_in_a_thread() ? scheduler->current().rank : -1, this_run};
  std::memcpy(static_cast<std::byte*>(block) + room_in(block), &owner, sizeof owner);
  if (owner.rank >= 0) {
    held_bytes[owner.rank] += static_cast<std::int64_t>(room_in(block));
    peak_bytes[owner.rank] = std::max(peak_bytes[owner.rank], held_bytes[owner.rank]);
  }
  return block;
}

void release(void* block) {
  if (block == nullptr) return;
  Owner owner{};
  std::memcpy(&owner, static_cast<std::byte*>(block) + room_in(block), sizeof owner);
  if (owner.rank >= 0 && owner.run == this_run) held_bytes[owner.rank] -= static_cast<std::int64_t>(room_in(block));
  __libc_free(block);
}

}  // namespace

void start_metering(int ranks) {
  if (ranks > kMostRanks) simulated::fail_run("too many ranks to meter");
  ++this_run;
  held_bytes = peak_bytes = {};
}

std::int64_t peak_heap_bytes(int rank) { return peak_bytes.at(static_cast<std::size_t>(rank)); }

// These take the place of the C library's.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {
void* malloc(std::size_t bytes) noexcept { return allocate(alignof(std::max_align_t), bytes); }
void* memalign(std::size_t alignment, std::size_t bytes) noexcept { return allocate(alignment, bytes); }
void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept { return allocate(alignment, bytes); }
int posix_memalign(void** block, std::size_t alignment, std::size_t bytes) noexcept {
  return (*block = allocate(alignment, bytes)) != nullptr ? 0 : ENOMEM;
}
void* calloc(std::size_t count, std::size_t bytes) noexcept {
  void* const block = allocate(alignof(std::max_align_t), count * bytes);
  return block != nullptr ? std::memset(block, 0, count * bytes) : nullptr;
}
void* realloc(void* old, std::size_t bytes) noexcept {
  void* const block = allocate(alignof(std::max_align_t), bytes);
  if (block == nullptr || old == nullptr) return block;
  std::memcpy(block, old, std::min(bytes, room_in(old)));
  release(old);
  return block;
}
void free(void* block) noexcept { release(block); }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace tw::scale
