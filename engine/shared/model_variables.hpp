// The model's global, static and thread-local variables, from the ELF files of the program.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/state/model_heap.hpp"

struct dl_phdr_info;

namespace tw::engine {

/// Covers the executable and the model's own shared libraries. Leaves out what the loader writes, and the variables of
/// the engine and of the C, C++ and MPI libraries, even where they were linked or copied into those files.
class ModelVariables {
 public:
  struct Variable {
    /// For a thread-local variable, offsets from `thread_local_base`.
    AddressRange range;
    /// As a message shows it.
    std::string name;
  };

  ModelVariables();

  /// In ascending order, and with variables that have no symbol.
  [[nodiscard]] const std::vector<AddressRange>& ranges() const { return ranges_; }
  /// The bytes within `ranges` that are not the model's.
  [[nodiscard]] const std::vector<AddressRange>& foreign() const { return foreign_; }
  /// These two are async-signal-safe.
  [[nodiscard]] bool contains(Address address) const;
  /// Null if no symbol covers the address.
  [[nodiscard]] const Variable* find(Address address) const;

  /// Those of the executable that could own memory.
  [[nodiscard]] const std::vector<Variable>& thread_locals() const { return thread_locals_; }
  /// The calling thread's.
  static Address thread_local_base();

 private:
  void add_file(const dl_phdr_info& object);

  std::vector<AddressRange> ranges_;
  std::vector<AddressRange> foreign_;
  std::vector<Variable> named_;
  std::vector<Variable> thread_locals_;
};

/// Whether a symbol belongs to the engine, the compiler, or a library whose state is its own concern.
bool is_library_symbol(std::string_view symbol);
/// Such as "`total`", or "`cache` (a static in lookup)".
std::string readable_variable_name(const char* symbol);

}  // namespace tw::engine
