// Keeps the ranks that have no LPs in step with the others, at next to no cost.
#pragma once

#include "engine/run/control_pass.hpp"
#include "engine/worker/thread_pool.hpp"

namespace tw::engine {

/// What a pause was for, and where the run stood.
struct PauseFacts {
  Key gvt = kFirstKey;
  std::uint16_t reasons = 0;
  /// Over all ranks.
  std::uint64_t committed = 0;

  [[nodiscard]] bool granted(std::uint16_t any_of) const { return (reasons & any_of) != 0; }
  template <class Archive>
  void serialize(Archive& archive) {
    archive(gvt.time, gvt.depth, gvt.sender, gvt.serial_and_kind, reasons, committed);
  }
};

/// A sleeping rank takes no part in the GVT rounds, which it would only slow. It wakes every few milliseconds to see
/// whether it has been called to a pause, and passes on word of any signal. The sleeping ranks hang in a tree below
/// rank 0, down which the call goes, and up which requests do.
class SleepingRanks {
 public:
  SleepingRanks(const RankState& rank, const PauseCoordinator& pauses, ControlPass& control, ThreadPool& threads);

  [[nodiscard]] bool this_rank_sleeps() const { return rank_.partition().active_workers() == 0; }
  [[nodiscard]] bool any() const { return std::ssize(rank_.partition().awake_ranks()) < rank_.job.cluster.size(); }

  /// On a sleeping rank, in place of running the workers.
  void sleep_until_pause();
  /// By every rank together, once it has paused. Gives the facts of the ranks that were awake to all.
  PauseFacts meet(const PauseFacts& own);

 private:
  const RankState& rank_;
  const PauseCoordinator& pauses_;
  ControlPass& control_;
  ThreadPool& threads_;
  int parent_ = 0;
  std::vector<int> children_;
};

}  // namespace tw::engine
