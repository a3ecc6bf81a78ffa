#include "tests/scale/cache_lines.hpp"

#include <link.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <span>

#include "engine/host/mapping.hpp"
#include "tests/simulated/machine/node.hpp"

namespace tw::scale {
namespace {

constexpr std::uintptr_t kLineBytes = 64;
constexpr std::uintptr_t kWordBytes = 4;
constexpr std::size_t kPageLines = 64;
constexpr int kTableBits = 24;

struct Line {
  std::uintptr_t number;
  std::bitset<192> holders;
  bool has_a_common_word;
  std::uint32_t shared_writes;
  std::array<std::uint8_t, kLineBytes / kWordBytes> user_of_word;
};

struct Counter {
  engine::Mapping table{sizeof(Line) << kTableBits, engine::Mapping::Use::sparse};
  std::int64_t miss_ns = 0;
  std::size_t lines = 0;
  std::uint64_t locks = 0;

  [[nodiscard]] std::span<Line> all() const { return {table.data<Line>(), std::size_t{1} << kTableBits}; }

  Line& find(std::uintptr_t number) {
    // The lines of a page stay neighbours, which spares the real cache. A search skips a whole page at a time.
    const std::size_t hash = number / kPageLines * 0x9e3779b97f4a7c15 >> (64 - kTableBits);
    for (std::size_t at = hash - hash % kPageLines + number % kPageLines;; at += kPageLines) {
      Line& line = all()[at % all().size()];
      if (line.number == number) return line;
      if (line.number != 0) continue;
      if (++lines > std::size_t{3} << (kTableBits - 2)) simulated::fail_run("too many cache lines to count");
      line.number = number;
      return line;
    }
  }
};

Counter* counter = nullptr;
/// The simulated threads take turns at one set of thread-local variables, which real ones would not share.
std::uintptr_t thread_locals_start = 0;
std::uintptr_t thread_locals_bytes = 0;

void find_thread_locals() {
  const auto look_in_program = [](dl_phdr_info* program, std::size_t /*size*/, void* /*data*/) {
    thread_locals_start = reinterpret_cast<std::uintptr_t>(program->dlpi_tls_data);
    for (const auto& header : std::span{program->dlpi_phdr, program->dlpi_phnum}) {
      if (header.p_type == PT_TLS) thread_locals_bytes = header.p_memsz;
    }
    return 1;
  };
  dl_iterate_phdr(look_in_program, nullptr);
}

void note(const volatile void* place, std::size_t bytes, bool writes) {
  const auto start = reinterpret_cast<std::uintptr_t>(place);
  if (counter == nullptr || start - thread_locals_start < thread_locals_bytes) return;
  const auto thread = static_cast<std::uint8_t>(1 + simulated::Scheduler::running()->current().number);
  for (std::uintptr_t at = start; at < start + bytes;) {
    Line& line = counter->find(at / kLineBytes);
    const bool was_here = line.holders.test(thread);
    const bool is_elsewhere = line.holders.reset(thread).any();
    if (is_elsewhere && (writes || !was_here)) simulated::charge(counter->miss_ns);
    if (is_elsewhere && writes) ++line.shared_writes;
    if (writes) line.holders.reset();
    line.holders.set(thread);
    for (const std::uintptr_t end = std::min(start + bytes, (line.number + 1) * kLineBytes); at < end;
         at += kWordBytes) {
      const std::uint8_t before = std::exchange(line.user_of_word[at % kLineBytes / kWordBytes], thread);
      if (before != 0 && before != thread) line.has_a_common_word = true;
    }
  }
}

void note_lock() {
  if (counter != nullptr) ++counter->locks;
}

template <class T>
T replace(volatile T* place, T value) {
  note(place, sizeof value, true);
  const T before = *place;
  *place = value;
  return before;
}

template <class T>
T exchange(volatile T* place, T value) {
  // That is how a spin lock is taken.
  if (sizeof(T) == 1 && *place == 0 && value == 1) note_lock();
  return replace(place, value);
}

template <class T>
int compare_exchange(volatile T* place, T* expected, T value) {
  const T before = replace(place, *place == *expected ? value : T{*place});
  return std::exchange(*expected, before) == before ? 1 : 0;
}

}  // namespace

void watch_cache_lines(std::int64_t miss_ns) {
  find_thread_locals();
  delete std::exchange(counter, new Counter{.miss_ns = miss_ns});
}

void start_counting() {
  counter->locks = 0;
  for (Line& line : counter->all()) {
    if (line.number != 0) line = {line.number, line.holders, false, 0, {}};
  }
}

Sharing stop_counting() {
  const std::unique_ptr<Counter> counted{std::exchange(counter, nullptr)};
  Sharing sharing{.lock_acquisitions = counted->locks};
  for (const Line& line : counted->all()) {
    sharing.shared_writes += line.shared_writes;
    const std::uint8_t one = std::ranges::max(line.user_of_word);
    const auto is_another = [&](std::uint8_t user) { return user != 0 && user != one; };
    if (!line.has_a_common_word && std::ranges::any_of(line.user_of_word, is_another))
      sharing.falsely_shared_writes += line.shared_writes;
  }
  return sharing;
}

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the compiler and the linker choose these names
#define TW_ACCESSES(BYTES)                                                      \
  void __tsan_read##BYTES(void* place) { note(place, BYTES, false); }           \
  void __tsan_write##BYTES(void* place) { note(place, BYTES, true); }           \
  void __tsan_unaligned_read##BYTES(void* place) { note(place, BYTES, false); } \
  void __tsan_unaligned_write##BYTES(void* place) { note(place, BYTES, true); }

// There is one real thread, so no operation needs to be atomic.
#define TW_ATOMICS(NAME, T)                                                                         \
  T NAME##_load(const volatile T* place, int) { return note(place, sizeof(T), false), *place; }     \
  void NAME##_store(volatile T* place, T value, int) { replace(place, value); }                     \
  T NAME##_exchange(volatile T* place, T value, int) { return exchange(place, value); }             \
  T NAME##_fetch_add(volatile T* place, T value, int) { return replace<T>(place, *place + value); } \
  T NAME##_fetch_sub(volatile T* place, T value, int) { return replace<T>(place, *place - value); } \
  T NAME##_fetch_or(volatile T* place, T value, int) { return replace<T>(place, *place | value); }  \
  int NAME##_compare_exchange_weak(volatile T* place, T* expected, T value, int, int) {             \
    return compare_exchange(place, expected, value);                                                \
  }                                                                                                 \
  int NAME##_compare_exchange_strong(volatile T* place, T* expected, T value, int, int) {           \
    return compare_exchange(place, expected, value);                                                \
  }

extern "C" {
TW_ACCESSES(1)
TW_ACCESSES(2)
TW_ACCESSES(4)
TW_ACCESSES(8)
TW_ACCESSES(16)
TW_ATOMICS(__tsan_atomic8, std::uint8_t)
TW_ATOMICS(__tsan_atomic16, std::uint16_t)
TW_ATOMICS(__tsan_atomic32, std::uint32_t)
TW_ATOMICS(__tsan_atomic64, std::uint64_t)
void __tsan_read_range(void* place, std::size_t bytes) { note(place, bytes, false); }
void __tsan_write_range(void* place, std::size_t bytes) { note(place, bytes, true); }
void __tsan_vptr_update(void** /*place*/, void* /*value*/) {}
void __tsan_atomic_thread_fence(int /*order*/) {}
void __tsan_atomic_signal_fence(int /*order*/) {}
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}
void __tsan_init() {}

// Whoever maps these addresses next gets other memory.
int __real_munmap(void* start, std::size_t bytes);
int __wrap_munmap(void* start, std::size_t bytes) {
  constexpr std::size_t kLongestRingBytes = std::size_t{4} << 20;
  for (std::size_t at = 0; counter != nullptr && bytes < kLongestRingBytes && at < bytes; at += kLineBytes) {
    Line& line = counter->find((reinterpret_cast<std::uintptr_t>(start) + at) / kLineBytes);
    line = {line.number, {}, true, line.shared_writes, {}};
  }
  return __real_munmap(start, bytes);
}

// Real threads have heaps of their own, so blocks that two of them allocate are never neighbours.
void* __libc_memalign(std::size_t alignment, std::size_t bytes);
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
void* malloc(std::size_t bytes) noexcept { return __libc_memalign(kLineBytes, bytes); }

int __real_pthread_mutex_unlock(pthread_mutex_t* mutex);
int __wrap_pthread_mutex_unlock(pthread_mutex_t* mutex) {
  note_lock();
  note(mutex, sizeof(int), true);
  return __real_pthread_mutex_unlock(mutex);
}
}
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)

}  // namespace tw::scale
