#include "preempt/hooks.hpp"

#include <dlfcn.h>

#include <cstdio>

namespace tw::preempt {

void* find_next_definition(const char* name) {
  void* const next = dlsym(RTLD_NEXT, name);
  if (next == nullptr) {
    std::fprintf(stderr, "cannot find %s: a model must link the C and C++ libraries dynamically\n", name);
    __builtin_trap();  // abort is one of the hooks.
  }
  return next;
}

}  // namespace tw::preempt
