// Functions of the C and C++ libraries that the executable defines in front of them.
//
// Unlike the linker's --wrap, that also catches calls from shared libraries: the model's own, and libstdc++, which
// runs static initialisers that allocate, and has functions that return with a mutex held.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>

namespace tw::preempt {

/// The definition of `name` that ours hides. Ends the process if there is none.
void* find_next_definition(const char* name);

template <std::size_t kSize>
struct SymbolName {
  // NOLINTNEXTLINE(google-explicit-constructor, modernize-avoid-c-arrays): a string literal as a template argument.
  constexpr SymbolName(const char (&name)[kSize]) : text(std::to_array(name)) {}
  std::array<char, kSize> text;
};

template <SymbolName kName>
void* next_definition() {
  // Relaxed: every thread finds the same address, and the code there was loaded before any of them started.
  static constinit std::atomic<void*> cache{nullptr};
  void* next = cache.load(std::memory_order_relaxed);
  if (next == nullptr) [[unlikely]] {
    next = find_next_definition(kName.text.data());
    cache.store(next, std::memory_order_relaxed);
  }
  return next;
}

// NOLINTNEXTLINE(cppcoreguidelines-macro-usage, bugprone-macro-parentheses): only a macro can spell a name.
#define TW_NEXT(function) reinterpret_cast<decltype(&function)>(::tw::preempt::next_definition<#function>())

// Each is called once, before the first fiber runs. The calls also draw the hooks out of the static library.
void prepare_lock_hooks();
void prepare_exception_hooks();
void prepare_exit_hooks();

/// The C++ ABI's __cxa_eh_globals.
struct ExceptionState {
  void* caught = nullptr;
  unsigned uncaught = 0;
};

/// The calling thread's. Async-signal-safe after the thread's first call.
ExceptionState& exception_state();

/// Whether a fault now would be the model's, and is to be contained. Async-signal-safe.
bool containing_faults();

}  // namespace tw::preempt
