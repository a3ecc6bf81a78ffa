// AddressSanitizer is looked for at run time, since a model may be built with it when the engine was not.
#pragma once

#include <cstddef>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the sanitizer's own names
extern "C" {
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* lowest, std::size_t bytes);
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, std::size_t bytes);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_bottom, std::size_t* old_bytes);
[[gnu::weak]] void __lsan_disable();
[[gnu::weak]] void __lsan_enable();
[[gnu::weak]] void __lsan_ignore_object(const void* object);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace tw::preempt {

inline bool has_address_sanitizer() { return &__asan_unpoison_memory_region != nullptr; }

/// For an object that is meant never to be freed. May be null.
inline void leak(const void* object) {
  if (has_address_sanitizer() && object != nullptr) __lsan_ignore_object(object);
}

/// What the thread allocates meanwhile is never reported as a leak.
class LeaksIgnored {
 public:
  LeaksIgnored() {
    if (has_address_sanitizer()) __lsan_disable();
  }
  LeaksIgnored(const LeaksIgnored&) = delete;
  LeaksIgnored& operator=(const LeaksIgnored&) = delete;
  ~LeaksIgnored() {
    if (has_address_sanitizer()) __lsan_enable();
  }
};

}  // namespace tw::preempt
