// Every way for a model to allocate: the replaceable operators, and the C calls that needs.cmake has the linker wrap.
// libc's own allocations are left alone, as its buffers and caches must survive a rollback.
#include "engine/state/allocation.hpp"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <new>

#include "engine/state/address_map.hpp"
#include "engine/state/earlier_memory.hpp"
#include "engine/state/model_heap.hpp"
#include "preempt/thread_state.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker chooses these names
extern "C" {
void* __real_malloc(std::size_t bytes);
void* __real_calloc(std::size_t count, std::size_t bytes);
void* __real_realloc(void* pointer, std::size_t bytes);
void __real_free(void* pointer);
int __real_posix_memalign(void** result, std::size_t alignment, std::size_t bytes);
std::size_t __real_malloc_usable_size(void* pointer);
}

namespace tw::engine {
namespace {

bool in_lp() { return preempt::in_application() && allocation_client != nullptr; }
bool allocating_for_lp() {
  return in_lp() && preempt::this_thread.static_initialisers == 0 && !allocation_client->uses_system_heap;
}

[[gnu::noinline]] LpMemory& ask_for_memory() {
  const preempt::PlatformScope platform;
  return allocation_client->memory();
}

[[gnu::always_inline]] inline LpMemory& running_memory() {
  LpMemory* opened = allocation_client->opened_memory;
  return opened != nullptr ? *opened : ask_for_memory();
}

[[noreturn, gnu::cold]] void refuse(std::size_t bytes) {
  if (bytes > kMaxAllocationBytes) preempt::fail("a single allocation of more than 2^40 bytes");
  const preempt::PlatformScope platform;
  allocation_client->out_of_memory(bytes);
  __builtin_unreachable();
}

[[gnu::cold]] bool admits_large(std::size_t bytes) {
  const preempt::PlatformScope platform;
  return bytes <= kMaxAllocationBytes && allocation_client->admits_large_block(bytes);
}

[[gnu::always_inline]] inline bool admits(std::size_t bytes) {
  return bytes <= kLargeAllocationBytes || admits_large(bytes);
}

[[gnu::always_inline]] inline void* lp_allocate(std::size_t bytes) {
  void* pointer = admits(bytes) ? running_memory().allocate(bytes) : nullptr;
  if (pointer == nullptr) refuse(bytes);
  preempt::leave_engine_call();
  return pointer;
}

[[gnu::noinline]] void record(void* pointer, std::size_t bytes) {
  const bool in_initialiser = initialiser_blocks != nullptr && preempt::in_application();
  if (pointer == nullptr || !(in_initialiser || model_heap.recording())) return;
  model_heap.add({address_of(pointer), address_of(pointer) + bytes});
  BuildScope::note({address_of(pointer), address_of(pointer) + bytes});
  if (!in_initialiser) return;
  const preempt::PlatformScope platform;
  initialiser_blocks->push_back(address_of(pointer));
}

/// Every block from the system's heap passes through this, and through `forget` before it goes back.
[[gnu::always_inline]] inline void* recorded(void* pointer, std::size_t bytes) {
  if (model_heap.recording() || initialiser_blocks != nullptr) record(pointer, bytes);
  return pointer;
}

[[gnu::always_inline]] inline void forget(void* pointer) {
  const Address first = address_of(pointer);
  if (!model_heap.contains(first)) return;
  const AddressRange block{first, first + __real_malloc_usable_size(pointer)};
  model_heap.remove(block);
  if (build_heap.contains(first)) build_heap.remove(block);
}

void* allocate_aligned(std::size_t bytes, std::size_t alignment) {
  void* pointer = nullptr;
  if (!allocating_for_lp()) {
    const int error = __real_posix_memalign(&pointer, std::max(alignment, sizeof(void*)), bytes);
    if (error != 0) errno = error;
    return recorded(pointer, bytes);
  }
  if (admits(std::max(bytes, alignment))) pointer = running_memory().allocate_aligned(bytes, alignment);
  if (pointer == nullptr) refuse(std::max(bytes, alignment));
  preempt::leave_engine_call();
  return pointer;
}

[[gnu::always_inline]] inline void* allocate(std::size_t bytes) {
  return allocating_for_lp() ? lp_allocate(bytes) : recorded(__real_malloc(bytes), bytes);
}

[[gnu::always_inline]] inline void free_outside_arenas(void* pointer) {
  if (allocating_for_lp() && EarlierMemory::contains(pointer)) {
    if (allocation_client->may_run_again) return;
    EarlierMemory::note_freed();
  }
  forget(pointer);
  __real_free(pointer);
}

[[gnu::always_inline]] inline void deallocate(void* pointer) {
  if (!state_addresses.contains(pointer)) {
    free_outside_arenas(pointer);
  } else if (in_lp()) {
    LpMemory& memory = running_memory();
    // Constructors and `finish` may grow a shared container, whose old buffer another LP then allocated.
    if (allocation_client->may_run_again || !memory.is_another_lps(pointer)) memory.free(pointer);
    preempt::leave_engine_call();
  }
}

/// Outside its LP a block's length is unknown, and it cannot be grown.
void* reallocate(void* pointer, std::size_t bytes) {
  const bool in_arena = state_addresses.contains(pointer);
  if (!in_arena && !allocating_for_lp()) {
    forget(pointer);
    return recorded(__real_realloc(pointer, bytes), bytes);
  }
  if (pointer == nullptr) return lp_allocate(bytes);
  if (bytes == 0) {
    deallocate(pointer);
    return nullptr;
  }
  if (!in_lp()) {
    errno = ENOMEM;
    return nullptr;
  }
  const std::size_t usable = in_arena ? running_memory().usable_bytes(pointer) : __real_malloc_usable_size(pointer);
  if (in_arena && bytes <= usable && bytes >= usable / 2) return pointer;
  void* moved = allocate(bytes);
  if (moved == nullptr) return nullptr;
  note_store(moved, std::min(bytes, usable));
  std::memcpy(moved, pointer, std::min(bytes, usable));
  deallocate(pointer);
  return moved;
}

std::size_t saturating_product(std::size_t count, std::size_t bytes) {
  std::size_t product = 0;
  return __builtin_mul_overflow(count, bytes, &product) ? SIZE_MAX : product;
}

template <class Allocate>
[[gnu::noinline]] void* retry_or_throw(Allocate attempt) {
  for (;;) {
    const std::new_handler handler = std::get_new_handler();
    if (handler == nullptr) throw std::bad_alloc{};
    handler();
    if (void* pointer = attempt()) return pointer;
  }
}

}  // namespace

extern "C" {

void* __wrap_malloc(std::size_t bytes) { return allocate(bytes); }
void __wrap_free(void* pointer) { deallocate(pointer); }
void* __wrap_realloc(void* pointer, std::size_t bytes) { return reallocate(pointer, bytes); }

void* __wrap_reallocarray(void* pointer, std::size_t count, std::size_t bytes) {
  return reallocate(pointer, saturating_product(count, bytes));
}

void* __wrap_calloc(std::size_t count, std::size_t bytes) {
  if (!allocating_for_lp()) return recorded(__real_calloc(count, bytes), count * bytes);
  const std::size_t total = saturating_product(count, bytes);
  void* pointer = lp_allocate(total);
  note_store(pointer, total);
  return std::memset(pointer, 0, total);
}

void* __wrap_aligned_alloc(std::size_t alignment, std::size_t bytes) {
  if (std::has_single_bit(alignment)) return allocate_aligned(bytes, alignment);
  errno = EINVAL;
  return nullptr;
}

void* __wrap_memalign(std::size_t alignment, std::size_t bytes) {
  return allocate_aligned(bytes, std::bit_ceil(std::min(alignment, SIZE_MAX / 2)));
}

void* __wrap_valloc(std::size_t bytes) { return allocate_aligned(bytes, system_page_bytes()); }
void* __wrap_pvalloc(std::size_t bytes) { return __wrap_valloc(std::max(bytes, round_up(bytes, system_page_bytes()))); }

int __wrap_posix_memalign(void** result, std::size_t alignment, std::size_t bytes) {
  if (!std::has_single_bit(alignment) || alignment < sizeof(void*)) return EINVAL;
  void* pointer = allocate_aligned(bytes, alignment);
  if (pointer == nullptr) return ENOMEM;
  note_store(result, sizeof(void*));
  *result = pointer;
  return 0;
}

std::size_t __wrap_malloc_usable_size(void* pointer) {
  if (!state_addresses.contains(pointer)) return __real_malloc_usable_size(pointer);
  return in_lp() ? running_memory().usable_bytes(pointer) : 0;
}

}  // extern "C"
}  // namespace tw::engine
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace engine = tw::engine;

void* operator new(std::size_t bytes) {
  void* pointer = engine::allocate(bytes);
  return pointer != nullptr ? pointer : engine::retry_or_throw([bytes] { return engine::allocate(bytes); });
}

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  const auto attempt = [=] { return engine::allocate_aligned(bytes, static_cast<std::size_t>(alignment)); };
  void* pointer = attempt();
  return pointer != nullptr ? pointer : engine::retry_or_throw(attempt);
}

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return engine::allocate(bytes); }
void* operator new(std::size_t bytes, std::align_val_t alignment, const std::nothrow_t& /*tag*/) noexcept {
  return engine::allocate_aligned(bytes, static_cast<std::size_t>(alignment));
}

void* operator new[](std::size_t bytes) { return operator new(bytes); }
void* operator new[](std::size_t bytes, std::align_val_t alignment) { return operator new(bytes, alignment); }
void* operator new[](std::size_t bytes, const std::nothrow_t& tag) noexcept { return operator new(bytes, tag); }
void* operator new[](std::size_t bytes, std::align_val_t alignment, const std::nothrow_t& tag) noexcept {
  return operator new(bytes, alignment, tag);
}

void operator delete(void* pointer) noexcept { engine::deallocate(pointer); }
void operator delete(void* pointer, std::size_t /*bytes*/) noexcept { engine::deallocate(pointer); }
void operator delete(void* pointer, std::align_val_t /*alignment*/) noexcept { engine::deallocate(pointer); }
void operator delete(void* pointer, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  engine::deallocate(pointer);
}
void operator delete(void* pointer, const std::nothrow_t& /*tag*/) noexcept { engine::deallocate(pointer); }
void operator delete(void* pointer, std::align_val_t /*alignment*/, const std::nothrow_t& /*tag*/) noexcept {
  engine::deallocate(pointer);
}
void operator delete[](void* pointer) noexcept { engine::deallocate(pointer); }
void operator delete[](void* pointer, std::size_t /*bytes*/) noexcept { engine::deallocate(pointer); }
void operator delete[](void* pointer, std::align_val_t /*alignment*/) noexcept { engine::deallocate(pointer); }
void operator delete[](void* pointer, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  engine::deallocate(pointer);
}
void operator delete[](void* pointer, const std::nothrow_t& /*tag*/) noexcept { engine::deallocate(pointer); }
void operator delete[](void* pointer, std::align_val_t /*alignment*/, const std::nothrow_t& /*tag*/) noexcept {
  engine::deallocate(pointer);
}
