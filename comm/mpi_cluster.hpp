// The ranks that a launcher started.
#pragma once

#include "comm/cluster.hpp"

namespace tw::comm {

/// Initialises MPI, which a process can do only once. A peer that is silent for `peer_timeout_seconds` counts as
/// dead; with 0, none ever does.
std::unique_ptr<Cluster> join_mpi_cluster(int peer_timeout_seconds);

}  // namespace tw::comm
