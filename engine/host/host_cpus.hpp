// The CPUs that this process may run on, from hwloc.
#pragma once

#include <vector>

#include "engine/host/cores.hpp"

namespace tw::engine {

struct HostCpus {
  /// Those in the calling thread's affinity mask. Never empty.
  std::vector<Cpu> bound;
  /// How many the process could have without that mask, and how many the host has.
  int permitted = 0;
  int present = 0;
};

/// Throws std::runtime_error if the host cannot be examined.
HostCpus find_host_cpus();

}  // namespace tw::engine
