// Preloaded, it counts the process's calls of malloc, and says how many as the process ends.
#include <atomic>
#include <cstddef>
#include <cstdio>

extern "C" void* __libc_malloc(std::size_t bytes);

namespace {

std::atomic<unsigned long> calls{0};

[[gnu::destructor]] void report() { dprintf(2, "mallocs: %lu\n", calls.load()); }

}  // namespace

extern "C" void* malloc(std::size_t bytes) {
  calls.fetch_add(1, std::memory_order_relaxed);
  return __libc_malloc(bytes);
}
