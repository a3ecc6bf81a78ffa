// Code that cannot be left at just any instruction. Each hazard is a pure function of its seed.
#pragma once

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <shared_mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace hazards {

/// Not 0 while the thread is where it must not be left, so a wrong preemption shows even if it does no harm.
inline thread_local volatile int forbidden = 0;

[[gnu::noinline]] inline std::uint64_t churn(std::uint64_t hash, int rounds = 400) {
  for (int i = 0; i < rounds; ++i) hash = (hash ^ (hash >> 29)) * 0xbf58476d1ce4e5b9 + 1;
  asm volatile("" : "+r"(hash));
  return hash;
}

inline std::uint64_t churn_forbidden(std::uint64_t hash, int rounds = 400) {
  forbidden = forbidden + 1;
  hash = churn(hash, rounds);
  // An allocation polls, so it tries the other way to a safe point.
  void* volatile block = ::operator new(8);
  ::operator delete(block);
  forbidden = forbidden - 1;
  return hash;
}

/// Long enough for qsort to take a buffer from the heap.
inline std::uint64_t qsort_callback(std::uint64_t seed) {
  std::array<std::uint64_t, 160> values{};
  for (std::uint64_t& value : values) value = seed = churn(seed, 1);
  std::qsort(values.data(), values.size(), sizeof seed, [](const void* left, const void* right) {
    const std::uint64_t a = churn_forbidden(*static_cast<const std::uint64_t*>(left), 2);
    const std::uint64_t b = churn_forbidden(*static_cast<const std::uint64_t*>(right), 2);
    return static_cast<int>(a > b) - static_cast<int>(a < b);
  });
  return values[7];
}

inline std::uint64_t stdio_callback(std::uint64_t seed) {
  static FILE* const file = [] {
    cookie_io_functions_t functions{};
    functions.write = [](void* /*cookie*/, const char* /*text*/, std::size_t size) {
      churn_forbidden(size);
      return static_cast<ssize_t>(size);
    };
    FILE* const opened = fopencookie(nullptr, "w", functions);
    std::setvbuf(opened, nullptr, _IONBF, 0);
    return opened;
  }();
  return churn(seed + std::fprintf(file, "%d", static_cast<int>(seed % 100'000)), 20);
}

/// An initialiser that throws runs again on every call.
inline std::uint64_t static_initialiser(std::uint64_t seed) {
  try {
    static const std::uint64_t never = [&]() -> std::uint64_t { throw churn_forbidden(seed, 2000); }();
    return never;
  } catch (const std::uint64_t& result) {
    static const std::vector<std::uint64_t> table(1000, churn_forbidden(1, 50'000));
    return result + table[seed % table.size()];
  }
}

inline std::uint64_t once(std::uint64_t seed) {
  std::once_flag flag;
  std::call_once(flag, [&] { seed = churn_forbidden(seed); });
  return seed;
}

inline std::uint64_t unwinding(std::uint64_t seed) {
  struct Cleanup {
    std::uint64_t* hash;
    ~Cleanup() { *hash = churn_forbidden(*hash, 2000); }
  };
  try {
    const Cleanup cleanup{&seed};
    throw std::runtime_error(std::string(40, 'x'));
  } catch (const std::exception&) {
    return seed;
  }
}

inline std::uint64_t catch_block(std::uint64_t seed) {
  struct Error {
    explicit Error(std::uint64_t from) : hash(churn_forbidden(from, 1000)) {}
    std::uint64_t hash;
    std::array<char, 16384> enough_for_a_leak_to_show{};
  };
  try {
    try {
      throw Error(seed);
    } catch (Error& error) {
      error.hash = churn_forbidden(error.hash, 1000);
      throw;
    }
  } catch (const Error& error) {
    return churn_forbidden(error.hash, 1000);
  }
}

template <class Mutex>
std::uint64_t under_each_lock(std::uint64_t seed) {
  static Mutex mutex;
  if (const std::lock_guard lock{mutex}; true) seed = churn_forbidden(seed, 100);
  while (!mutex.try_lock()) sched_yield();
  seed = churn_forbidden(seed, 100);
  mutex.unlock();
  return seed;
}

inline std::uint64_t mutexes(std::uint64_t seed) {
  seed = under_each_lock<std::mutex>(seed);
  seed = under_each_lock<std::recursive_mutex>(seed);
  seed = under_each_lock<std::shared_mutex>(seed);
  static std::shared_mutex shared;
  const std::shared_lock lock{shared};
  return churn_forbidden(seed, 100);
}

inline thread_local volatile std::uint64_t signal_hash = 0;

/// The signal is sent without the C library, so that only its handler's frame is in the way.
inline std::uint64_t nested_signal(std::uint64_t seed) {
  static const int signal = [] {
    std::signal(SIGRTMIN + 5, [](int /*signal*/) { signal_hash = churn_forbidden(signal_hash, 2000); });
    return SIGRTMIN + 5;
  }();
  const std::int64_t process = getpid();
  const std::int64_t thread = syscall(SYS_gettid);
#if defined(__x86_64__)
  std::int64_t call = SYS_tgkill;
  asm volatile("syscall" : "+a"(call) : "D"(process), "S"(thread), "d"(signal) : "rcx", "r11", "memory");
#else
  std::int64_t call = 0;
  asm volatile("mov x0, %1; mov x1, %2; mov w2, %w3; mov x8, %4; svc 0; mov %0, x0"
               : "=r"(call)
               : "r"(process), "r"(thread), "r"(signal), "i"(SYS_tgkill)
               : "x0", "x1", "x2", "x8", "memory");
#endif
  return churn(seed + call);
}

inline std::uint64_t libm(std::uint64_t seed) {
  double x = 1 + static_cast<double>(seed % 1000);
  for (int i = 0; i < 40; ++i) x = 2 + std::pow(x, 0.75) + std::sin(x) * std::log(x);
  return seed + std::bit_cast<std::uint64_t>(x);
}

inline std::uint64_t memory_functions(std::uint64_t seed) {
  std::array<char, 32768> bytes;
  const volatile std::size_t size = bytes.size() / 2 - seed % 64;
  std::memset(bytes.data(), 'a', size);
  std::memcpy(bytes.data() + size, bytes.data(), size);
  bytes[2 * size - 1] = 0;
  return churn(seed + std::strlen(bytes.data()), 1);
}

/// The engine uses all of these too, and the linker keeps one copy of each.
inline std::uint64_t shared_templates(std::uint64_t seed) {
  std::vector<std::uint32_t> numbers;
  for (int i = 0; i < 100; ++i) numbers.push_back(static_cast<std::uint32_t>(seed = churn(seed, 1)));
  std::sort(numbers.begin(), numbers.end());
  std::vector<std::string> words(4, std::string(30, 'a') + std::to_string(numbers[50]));
  return seed + std::hash<std::string>{}(words.back());
}

struct Hazard {
  std::string_view name;
  std::uint64_t (*run)(std::uint64_t seed);
};

inline constexpr std::array kAll{
    Hazard{"qsort_callback", qsort_callback},
    Hazard{"stdio_callback", stdio_callback},
    Hazard{"static_initialiser", static_initialiser},
    Hazard{"once", once},
    Hazard{"unwinding", unwinding},
    Hazard{"catch_block", catch_block},
    Hazard{"mutexes", mutexes},
    Hazard{"nested_signal", nested_signal},
    Hazard{"libm", libm},
    Hazard{"memory_functions", memory_functions},
    Hazard{"shared_templates", shared_templates},
};

}  // namespace hazards
