#include "comm/mpi_group.hpp"

namespace tw::comm {
namespace {

/// Each chunk starts a new wait, so a long transfer keeps yielding rather than napping.
constexpr std::size_t kChunkBytes = std::size_t{1} << 20;

/// Starts one send or receive by `start(request)`, and waits for it.
template <class Start>
void transfer(Heartbeat& heartbeat, int rank, Start start) {
  MPI_Request request = MPI_REQUEST_NULL;
  try {
    heartbeat.wait(rank, [&] {
      if (request == MPI_REQUEST_NULL) check_mpi(start(&request));
      int done = 0;
      check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
      return done != 0;
    });
  } catch (const NetworkError&) {
    // The buffer is about to go, so a peer that comes back late must not be able to fill it.
    const std::lock_guard guard(heartbeat.lock());
    if (request != MPI_REQUEST_NULL) MPI_Cancel(&request);
    throw;
  }
}

template <class Byte, class Call>
void transfer_chunks(Heartbeat& heartbeat, MPI_Comm communicator, int rank, std::span<Byte> bytes, Call call) {
  for (std::size_t offset = 0; offset < bytes.size(); offset += kChunkBytes) {
    const auto length = static_cast<int>(std::min(kChunkBytes, bytes.size() - offset));
    transfer(heartbeat, rank, [&](MPI_Request* request) {
      return call(bytes.data() + offset, length, MPI_BYTE, rank, kCollectiveTag, communicator, request);
    });
  }
}

}  // namespace

MpiGroup::MpiGroup(Heartbeat& heartbeat, MPI_Comm communicator, std::vector<int> members, int own_rank)
    : heartbeat_(&heartbeat),
      communicator_(communicator),
      members_(std::move(members)),
      rank_(static_cast<int>(std::ranges::find(members_, own_rank) - members_.begin())) {}

void MpiGroup::send(int rank, std::span<const std::byte> bytes) {
  const std::uint64_t size = bytes.size();
  transfer_chunks(*heartbeat_, communicator_, members_[rank], std::as_bytes(std::span(&size, 1)), MPI_Isend);
  transfer_chunks(*heartbeat_, communicator_, members_[rank], bytes, MPI_Isend);
}

Bytes MpiGroup::receive(int rank) {
  std::uint64_t size = 0;
  transfer_chunks(*heartbeat_, communicator_, members_[rank], std::as_writable_bytes(std::span(&size, 1)), MPI_Irecv);
  Bytes bytes(size);
  transfer_chunks(*heartbeat_, communicator_, members_[rank], std::span(bytes), MPI_Irecv);
  return bytes;
}

}  // namespace tw::comm
