// Keeps MPICH on UCX, before 4.2, from hanging in MPI_Finalize.
//
// There a rank flushes its connections, and then waits in the launcher's barrier, where it answers no peer. A peer that
// was still in its last MPI call has answered the flush, and now waits for ever for an answer to its own. So the ranks
// first meet at the launcher, outside MPI, and each then asks for its flush before it answers any.
#pragma once

namespace tw::comm {

/// Call it just before MPI_Finalize. It does nothing with any other MPI.
void prepare_mpich_for_shutdown();

}  // namespace tw::comm
