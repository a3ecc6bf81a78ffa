// A library that is loaded only when it is chosen.
#pragma once

#include <dlfcn.h>

#include <string>

#include "comm/cluster.hpp"

namespace tw::comm {

/// Never unloaded: these libraries leave hooks and threads behind. Both calls throw Unavailable.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* name) : handle_(dlopen(name, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ != nullptr) return;
    // Read before the throw, which may itself call into the loader and so clear the error.
    const std::string reason = dlerror();
    throw Unavailable(reason);
  }

  template <class Function>
  Function* find(const char* name) const {
    void* symbol = dlsym(handle_, name);
    if (symbol == nullptr) throw Unavailable(std::string("the installed library is too old to have ") + name);
    return reinterpret_cast<Function*>(symbol);
  }

 private:
  void* handle_;
};

/// Declares a member that is named and typed as the library's function, in a class whose first member is `library`.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration.
#define TW_IMPORT(function) decltype(::function)* function = library.find<decltype(::function)>(#function)

}  // namespace tw::comm
