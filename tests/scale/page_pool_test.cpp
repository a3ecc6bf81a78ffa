// A thread that gives pages back to the system keeps no other thread from the pool.
#include "engine/state/page_pool.hpp"

#include <gtest/gtest.h>
#include <pthread.h>

#include <atomic>
#include <thread>
#include <utility>

namespace tw::scale {
namespace {

constexpr std::size_t kRunBytes = std::size_t{1} << 20;

thread_local int held_mutexes = 0;
thread_local std::function<void()>* after_next_unlock = nullptr;
thread_local std::atomic<bool>* has_locked = nullptr;
int calls = 0;
int calls_under_a_mutex = 0;

TEST(PagePool, NeverCallsMadviseUnderItsMutex) {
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

TEST(PagePool, WaitsForTheRoomThatAnotherThreadIsFreeing) {
  engine::MemoryBudget budget{16 * kRunBytes};
  engine::PagePool pool{budget, [](engine::ByteRange /*mapped*/) {}};
  pool.give({pool.take(2 * kRunBytes, engine::kAnyNode, engine::Charge::refusable), 2 * kRunBytes}, engine::kAnyNode);
  budget.charge(14 * kRunBytes);

  // The other thread looks just after this one has taken the only warm run.
  std::atomic<bool> has_looked = false;
  std::jthread other;
  std::function<void()> look = [&] {
    other = std::jthread{[&] {
      has_locked = &has_looked;
      EXPECT_TRUE(pool.try_charge(kRunBytes));
    }};
    while (!has_looked) std::this_thread::yield();
  };
  after_next_unlock = &look;
  EXPECT_TRUE(pool.try_charge(kRunBytes));
  other.join();
  budget.release(16 * kRunBytes);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
extern "C" {
int __real_pthread_mutex_lock(pthread_mutex_t* mutex);
int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
  ++held_mutexes;
  const int error = __real_pthread_mutex_lock(mutex);
  if (has_locked != nullptr) *has_locked = true;
  return error;
}
int __real_pthread_mutex_unlock(pthread_mutex_t* mutex);
int __wrap_pthread_mutex_unlock(pthread_mutex_t* mutex) {
  --held_mutexes;
  const int error = __real_pthread_mutex_unlock(mutex);
  if (after_next_unlock != nullptr) (*std::exchange(after_next_unlock, nullptr))();
  return error;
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
