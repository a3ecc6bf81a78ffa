// The default of `--memory-limit`.
#pragma once

#include <cstdint>
#include <limits>

namespace tw::engine {

struct MemoryRoom {
  /// This rank's part of the host's memory or of its control group's, whichever is less.
  double share_bytes = 0;
  /// What the process holds already, the model's shared data included.
  double resident_bytes = 0;
  /// What `ulimit -v` and `ulimit -d` still allow.
  double address_space_bytes = std::numeric_limits<double>::infinity();
};

MemoryRoom measure_memory_room(int ranks_on_host, double cgroup_share_bytes);

std::uint64_t default_memory_limit(const MemoryRoom& room);

}  // namespace tw::engine
