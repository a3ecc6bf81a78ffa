// Where the stores of the running LP are reported, under the `hooks` tracker.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tw::engine {

class Shadow;

/// Whether this program's model was built with STORE_HOOKS. Set before `main`.
inline constinit bool store_hooks_linked = false;

/// Null unless this thread is running an LP whose stores are hooked. call_thunks.S reads it too.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Shadow* store_sink = nullptr;

void record_store(Shadow& sink, std::uintptr_t address, std::size_t bytes);

/// Called before the store, as the event may be abandoned between the two. Any address will do.
inline void note_store(const void* address, std::size_t bytes) {
  if (store_sink != nullptr) [[unlikely]] {
    record_store(*store_sink, reinterpret_cast<std::uintptr_t>(address), bytes);
  }
}

}  // namespace tw::engine
