#include "comm/mpi_group.hpp"

#include "comm/mpi.hpp"

namespace tw::comm {
namespace {

/// Wide, since each level of the tree costs a turn of the scheduler where ranks share cores.
constexpr std::size_t kFanOut = 16;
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
void transfer_chunks(Heartbeat& heartbeat, int rank, std::span<Byte> bytes, Call call) {
  for (std::size_t offset = 0; offset < bytes.size(); offset += kChunkBytes) {
    const auto length = static_cast<int>(std::min(kChunkBytes, bytes.size() - offset));
    transfer(heartbeat, rank, [&](MPI_Request* request) {
      return call(bytes.data() + offset, length, MPI_BYTE, rank, kCollectiveTag, MPI_COMM_WORLD, request);
    });
  }
}

void append(Bytes& to, std::span<const std::byte> bytes) { to.insert(to.end(), bytes.begin(), bytes.end()); }

}  // namespace

MpiGroup::MpiGroup(Heartbeat& heartbeat, std::vector<int> members, int rank)
    : heartbeat_(&heartbeat),
      members_(std::move(members)),
      place_(std::ranges::find(members_, rank) - members_.begin()) {}

void MpiGroup::send(int rank, std::span<const std::byte> bytes) {
  const std::uint64_t size = bytes.size();
  transfer_chunks(*heartbeat_, rank, bytes_of(size), MPI_Isend);
  transfer_chunks(*heartbeat_, rank, bytes, MPI_Isend);
}

Bytes MpiGroup::receive(int rank) {
  std::uint64_t size = 0;
  transfer_chunks(*heartbeat_, rank, std::as_writable_bytes(std::span(&size, 1)), MPI_Irecv);
  Bytes bytes(size);
  transfer_chunks(*heartbeat_, rank, std::span(bytes), MPI_Irecv);
  return bytes;
}

std::vector<Bytes> MpiGroup::gather(std::span<const std::byte> mine) {
  std::vector<Bytes> all;
  if (place_ != 0) {
    send(members_.front(), mine);
    return all;
  }
  all.emplace_back(mine.begin(), mine.end());
  for (std::size_t place = 1; place < size(); ++place) all.push_back(receive(members_[place]));
  return all;
}

Bytes MpiGroup::broadcast(std::span<const std::byte> from_root) {
  Bytes bytes = place_ == 0 ? Bytes(from_root.begin(), from_root.end()) : receive(members_[(place_ - 1) / kFanOut]);
  const std::size_t first_child = place_ * kFanOut + 1;
  for (std::size_t child = first_child; child < std::min(first_child + kFanOut, size()); ++child) {
    send(members_[child], bytes);
  }
  return bytes;
}

std::vector<Bytes> MpiGroup::gather_everywhere(std::span<const std::byte> mine) {
  Bytes joined;
  for (const Bytes& part : gather(mine)) {
    append(joined, bytes_of(std::uint64_t{part.size()}));
    append(joined, part);
  }
  joined = broadcast(joined);

  std::vector<Bytes> all;
  for (std::span<const std::byte> rest = joined; !rest.empty();) {
    const auto length = take<std::uint64_t>(rest);
    append(all.emplace_back(), rest.first(length));
    rest = rest.subspan(length);
  }
  return all;
}

std::int64_t MpiGroup::sum(std::int64_t mine) {
  std::int64_t total = 0;
  for (std::span<const std::byte> part : gather(bytes_of(mine))) total += take<std::int64_t>(part);
  const Bytes answer = broadcast(bytes_of(total));
  std::span<const std::byte> rest = answer;
  return take<std::int64_t>(rest);
}

}  // namespace tw::comm
