// Tells whether an address is in the model's code or in a library's.
#pragma once

#include <cstdint>
#include <string_view>

namespace tw::preempt {

enum class Code {
  /// May be left at any instruction: the executable, the model's own shared libraries, and libm.
  model,
  /// May hold a lock or be midway through shared state.
  library,
  /// The dynamic loader: a library whose functions keep to no calling convention.
  loader,
  unknown
};

/// Takes in the objects loaded or unloaded since the last call. From any thread, in platform mode.
void refresh_code_map();

/// Async-signal-safe.
Code code_at(std::uintptr_t address);

/// Whether the executable or any loaded library uses this symbol of the C++ library's.
bool is_imported(std::string_view symbol);
/// The same, but only for model code.
bool is_imported_by_model(std::string_view symbol);

}  // namespace tw::preempt
