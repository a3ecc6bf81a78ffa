// How `new` and `malloc` find the running LP.
#pragma once

#include <cstddef>

#include "engine/state/lp_memory.hpp"

namespace tw::engine {

inline constexpr std::size_t kMaxAllocationBytes = std::size_t{1} << 40;
inline constexpr std::size_t kLargeAllocationBytes = std::size_t{64} << 20;

/// All are called in platform mode.
class AllocationClient {
 public:
  virtual ~AllocationClient() = default;
  /// The running LP's memory, opened on first use.
  virtual LpMemory& memory() = 0;
  /// Neither the budget nor the system has room for `bytes`. Leaves the event.
  [[noreturn]] virtual void out_of_memory(std::size_t bytes) = 0;
  /// Whether the running code may have a block of more than kLargeAllocationBytes.
  virtual bool admits_large_block(std::size_t /*bytes*/) { return true; }

  /// What `memory` would return, or null. A client that keeps this up to date spares each allocation the call.
  LpMemory* opened_memory = nullptr;
  /// Leaves the LP's allocations to the system's `malloc`, where a sanitizer sees them and no checkpoint does.
  bool uses_system_heap = false;
  /// False in a constructor and in `finish`, which run only once.
  bool may_run_again = true;
};

/// Allocations go to this client's LP while the thread is in application mode and outside a static initialiser.
inline constinit thread_local AllocationClient* allocation_client = nullptr;

}  // namespace tw::engine
