// MPI's header, and its errors as exceptions.
#pragma once

#include <mpi.h>

#include <array>
#include <string>

#include "comm/link.hpp"

namespace tw::comm {

/// The tags in use. Each transport that is opened takes the next one after these.
enum MpiTag { kCollectiveTag, kHeartbeatTag, kFirstTransportTag };

[[noreturn, gnu::cold]] inline void throw_mpi_error(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw LinkFailure(std::string(text.data(), length));
}

inline void check_mpi(int code) {
  if (code != MPI_SUCCESS) throw_mpi_error(code);
}

/// Links with different tags do not receive each other's frames.
std::unique_ptr<Link> open_mpi_link(MPI_Comm communicator, int tag, std::size_t posted_receives);

}  // namespace tw::comm
