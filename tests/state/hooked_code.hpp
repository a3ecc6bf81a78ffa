// Code that is compiled with store hooks, for store_hooks_test.cpp, which is not.
#pragma once

#include <cstdint>
#include <span>

namespace tw::engine::test {

struct Workload {
  const char* name;
  /// Whether the hooks can follow all that `step` does.
  bool followed;
  void* (*make)();
  void (*step)(void* state, std::uint64_t random);
};

std::span<const Workload> workloads();

/// Compiled without hooks.
void plain_store(std::uint64_t* where, std::uint64_t value);

}  // namespace tw::engine::test
