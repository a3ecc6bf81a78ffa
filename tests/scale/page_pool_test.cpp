// A thread that gives pages back to the system keeps no other thread from the pool.
#include "engine/state/page_pool.hpp"

#include <gtest/gtest.h>
#include <pthread.h>

namespace tw::scale {
namespace {

int held_mutexes = 0;
int calls = 0;
int calls_under_a_mutex = 0;

TEST(PagePool, NeverCallsMadviseUnderItsMutex) {
  constexpr std::size_t kRunBytes = std::size_t{1} << 20;
  engine::MemoryBudget budget{16 * kRunBytes};
  engine::PagePool pool{budget, [](engine::ByteRange /*mapped*/) {}};
  const auto take = [&](std::size_t bytes) {
    return engine::ByteRange{pool.take(bytes, engine::kAnyNode, engine::Charge::refusable), bytes};
  };
  // The first stays warm, until the last needs its room. The others are too many for that.
  for (const engine::ByteRange run : {take(kRunBytes), take(4 * kRunBytes), take(4 * kRunBytes)})
    pool.give(run, engine::kAnyNode);
  pool.discard(take(16 * kRunBytes));
  EXPECT_GE(calls, 4);
  EXPECT_EQ(calls_under_a_mutex, 0);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
extern "C" {
int __real_pthread_mutex_lock(pthread_mutex_t* mutex);
int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
  ++held_mutexes;
  return __real_pthread_mutex_lock(mutex);
}
int __real_pthread_mutex_unlock(pthread_mutex_t* mutex);
int __wrap_pthread_mutex_unlock(pthread_mutex_t* mutex) {
  --held_mutexes;
  return __real_pthread_mutex_unlock(mutex);
}
int __real_madvise(void* start, std::size_t bytes, int advice);
int __wrap_madvise(void* start, std::size_t bytes, int advice) {
  ++calls;
  calls_under_a_mutex += held_mutexes > 0 ? 1 : 0;
  return __real_madvise(start, bytes, advice);
}
}
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace tw::scale
