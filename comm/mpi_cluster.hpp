// The ranks that a launcher started.
#pragma once

#include "comm/cluster.hpp"

namespace tw::comm {

/// All of them. Initialises MPI, unless the caller or an earlier run has. A peer that is silent for
/// `peer_timeout_seconds` counts as dead; with 0, none ever does.
std::unique_ptr<Cluster> join_mpi_cluster(int peer_timeout_seconds);
/// Those of the caller's `MPI_Comm`. Null if that is this process alone.
std::unique_ptr<Cluster> join_mpi_cluster(const std::any& communicator, int peer_timeout_seconds);

/// Only while MPI is running.
int ranks_of_mpi_job();
/// With its version.
std::string name_of_mpi_library();

}  // namespace tw::comm
