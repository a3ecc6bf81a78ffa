// Collectives among some of the ranks.
#pragma once

#include "comm/heartbeat.hpp"

namespace tw::comm {

/// Built on point-to-point messages, because MPI's own collectives spin, count bytes in an int, and cannot say which
/// rank they are waiting for. The first member is the root. Every call takes the heartbeat's lock for itself.
class MpiGroup {
 public:
  MpiGroup(Heartbeat& heartbeat, std::vector<int> members, int rank);

  /// Empty but on the root.
  std::vector<Bytes> gather(std::span<const std::byte> mine);
  Bytes broadcast(std::span<const std::byte> from_root);
  std::vector<Bytes> gather_everywhere(std::span<const std::byte> mine);
  /// Also a barrier.
  std::int64_t sum(std::int64_t mine);

  [[nodiscard]] std::size_t size() const { return members_.size(); }

 private:
  void send(int rank, std::span<const std::byte> bytes);
  Bytes receive(int rank);

  Heartbeat* heartbeat_;
  std::vector<int> members_;
  std::size_t place_;
};

}  // namespace tw::comm
