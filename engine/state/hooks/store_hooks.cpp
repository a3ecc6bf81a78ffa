// What the compiler calls before each store of a model built with STORE_HOOKS. Linked into such models alone.
#include <cstddef>
#include <cstdint>

#include "engine/state/shadow.hpp"
#include "engine/state/store_sink.hpp"

namespace tw::engine {
namespace {

[[gnu::constructor]] void announce_hooks() { store_hooks_linked = true; }

[[gnu::always_inline]] inline void hook(std::uintptr_t address, std::size_t bytes) {
  if (Shadow* shadow = store_sink) shadow->mark(address, bytes);
}

}  // namespace

extern "C" {
void __asan_store1_noabort(std::uintptr_t address) { hook(address, 1); }
void __asan_store2_noabort(std::uintptr_t address) { hook(address, 2); }
void __asan_store4_noabort(std::uintptr_t address) { hook(address, 4); }
void __asan_store8_noabort(std::uintptr_t address) { hook(address, 8); }
void __asan_store16_noabort(std::uintptr_t address) { hook(address, 16); }
void __asan_storeN_noabort(std::uintptr_t address, std::size_t bytes) { hook(address, bytes); }

// The compiler calls these as well.
void __asan_handle_no_return() {}
void __asan_before_dynamic_init(const char* /*unit*/) {}
void __asan_after_dynamic_init() {}

/// For the linker to ask for. A sanitizer's library, which comes first, could otherwise supply the hooks.
extern const char tw_store_hooks = 0;
}

}  // namespace tw::engine
