// Tells AddressSanitizer and ThreadSanitizer about switches of stack.
#pragma once

#include <cstddef>

#include "preempt/thread_sanitizer.hpp"

#if defined(TW_THREAD_SANITIZER)
#include <sanitizer/tsan_interface.h>
#else
#include "preempt/address_sanitizer.hpp"
#endif

namespace tw::preempt {

#if defined(TW_THREAD_SANITIZER)

// A switch is inlined, since a call that began on one shadow stack must not end on the other.
class SanitizerFiber {
 public:
  static void unpoison(void* /*lowest*/, std::size_t /*bytes*/) {}
  void forget_frames(void* /*lowest*/, std::size_t /*bytes*/) {
    if (fiber_ != nullptr) __tsan_destroy_fiber(fiber_);
    fiber_ = nullptr;
  }
  [[gnu::always_inline]] void before_entering(void* /*bottom*/, std::size_t /*bytes*/) {
    if (fiber_ == nullptr) fiber_ = __tsan_create_fiber(0);
    host_ = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(fiber_, 0);
  }
  void after_entering() {}
  [[gnu::always_inline]] void before_leaving() { __tsan_switch_to_fiber(host_, 0); }
  void after_leaving() {}

 private:
  void* fiber_ = nullptr;
  void* host_ = nullptr;
};

#else

class SanitizerFiber {
 public:
  static void unpoison(void* lowest, std::size_t bytes) {
    if (has_address_sanitizer()) __asan_unpoison_memory_region(lowest, bytes);
  }
  static void forget_frames(void* lowest, std::size_t bytes) { unpoison(lowest, bytes); }
  void before_entering(void* bottom, std::size_t bytes) {
    if (has_address_sanitizer()) __sanitizer_start_switch_fiber(&host_fake_, bottom, bytes);
  }
  void after_entering() {
    if (has_address_sanitizer()) __sanitizer_finish_switch_fiber(fake_, &host_bottom_, &host_bytes_);
  }
  void before_leaving() {
    if (has_address_sanitizer()) __sanitizer_start_switch_fiber(&fake_, host_bottom_, host_bytes_);
  }
  void after_leaving() {
    if (has_address_sanitizer()) __sanitizer_finish_switch_fiber(host_fake_, nullptr, nullptr);
  }

 private:
  void* fake_ = nullptr;
  void* host_fake_ = nullptr;
  const void* host_bottom_ = nullptr;
  std::size_t host_bytes_ = 0;
};

#endif

}  // namespace tw::preempt
