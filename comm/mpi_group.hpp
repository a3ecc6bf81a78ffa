// Some of MPI's ranks, as a Group.
#pragma once

#include "comm/group.hpp"
#include "comm/heartbeat.hpp"
#include "comm/mpi.hpp"

namespace tw::comm {

/// MPI's own collectives are not used, because they spin, count bytes in an int, and cannot say which rank they are
/// waiting for. Every call takes the heartbeat's lock for itself.
class MpiGroup final : public Group {
 public:
  /// `members` and `own_rank` are ranks of `communicator`. A member's rank in the group is its index in `members`.
  MpiGroup(Heartbeat& heartbeat, MPI_Comm communicator, std::vector<int> members, int own_rank);

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return static_cast<int>(members_.size()); }
  void send(int rank, std::span<const std::byte> bytes) override;
  Bytes receive(int rank) override;

 private:
  Heartbeat* heartbeat_;
  MPI_Comm communicator_;
  std::vector<int> members_;
  int rank_;
};

}  // namespace tw::comm
