// Starts and ends MPI, which a process can do only once. So an MPI that the engine started lasts until the process
// exits.
#pragma once

#include <chrono>
#include <thread>

#include "comm/mpi.hpp"

namespace tw::comm {

inline constexpr int kNetworkFailureStatus = 3;

bool mpi_has_started();
bool mpi_has_ended();

/// Throws Unavailable. MPI's shutdown may then take `shutdown_seconds`, or with 0, any time.
void start_mpi(int shutdown_seconds);

/// A process that exits between these two does not finalise MPI, since the other ranks may never come. That makes the
/// launcher end them.
void note_run_has_begun();
void note_run_is_over();

/// Waits for a collective without spinning, and without a limit. Throws LinkFailure.
void await_all_ranks(MPI_Request& request);

/// Ends the process unless the result is destroyed in time: MPI's last calls wait for ever on a network that is cut.
std::jthread exit_after(std::chrono::seconds limit, int status, const char* message);

}  // namespace tw::comm
