// The settings that depend on the host and on the other ranks there.
#pragma once

#include <string>

#include "comm/cluster.hpp"
#include "engine/host/cgroup.hpp"
#include "engine/host/host_cpus.hpp"
#include "engine/job/settings.hpp"

namespace tw::engine {

struct Host {
  HostCpus cpus;
  CgroupLimits limits;
};

/// That takes longer than a short run does, so the CPUs are read again only if the calling thread's have changed, and
/// the limits at most once a second. Only for the holder of the RunClaim. Throws std::runtime_error.
Host examine_host();

/// Called by every rank together. Fills in `threads` and `memory_limit_bytes` where they are 0, and the placement.
/// Returns, on rank 0, a warning about the launcher's binding, or nothing.
std::string share_host(comm::Cluster& cluster, const Host& host, Settings& settings);

}  // namespace tw::engine
