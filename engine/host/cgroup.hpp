// The limits that control groups, of version 1 or 2, put on this process.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace tw::engine {

/// An amount that all the processes with the same `owner` share.
struct SharedLimit {
  std::uint64_t owner;
  double amount;
};

struct CgroupLimits {
  /// One for each enclosing group that sets a limit: in CPUs' worth of time, and in bytes.
  std::vector<SharedLimit> cpu;
  std::vector<SharedLimit> memory;
};

/// Reads `proc/self/cgroup` and `sys/fs/cgroup` under `root`. What cannot be read sets no limit.
CgroupLimits read_cgroup_limits(const std::filesystem::path& root = "/");

/// The least that falls to one process under `mine`, where `everyone` holds the limits of all that share the host,
/// `mine` among them. Infinity if there is no limit.
double share_of(const std::vector<SharedLimit>& mine, const std::vector<SharedLimit>& everyone);

}  // namespace tw::engine
