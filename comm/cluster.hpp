// The ranks of one run, and what they do together outside the simulation proper.
#pragma once

#include <any>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "comm/group.hpp"
#include "comm/transport.hpp"

namespace tw::comm {

/// All ranks make the calls that involve other ranks in the same order, as they do a Group's. Destroying a cluster is
/// such a call, and comes after destroying its transports.
class Cluster : public Group {
 public:
  /// The bytes of the ranks on this host, in rank order.
  virtual std::vector<Bytes> gather_on_host(std::span<const std::byte> mine) = 0;

  /// Whether the job has other ranks, which may be using the same cores.
  [[nodiscard]] virtual bool is_part_of_job() const { return false; }

  /// Only where `size() > 1`. Throws Unavailable on every rank if any cannot have it.
  virtual std::unique_ptr<Transport> connect(TransportKind kind) = 0;
  /// Ends every rank at once, after a failure that leaves them unable to agree.
  [[noreturn]] virtual void abort(int status) = 0;
};

/// The launcher or the transport that was asked for cannot be used. The run ends with status 2.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The launcher's ranks, through MPI; without a launcher, this process alone, and MPI is never initialised.
/// Each run of a process joins afresh.
std::unique_ptr<Cluster> join_cluster();
/// The ranks of the caller's `MPI_Comm`. Throws Unavailable if it is none, or cannot be used.
std::unique_ptr<Cluster> join_cluster(const std::any& communicator);
/// Whatever started it.
std::unique_ptr<Cluster> this_process_alone();

}  // namespace tw::comm
