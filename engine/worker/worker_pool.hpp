// Work stealing for long events: any thread runs the earliest worker that is free.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "engine/worker/worker.hpp"

namespace tw::engine {

/// There are more workers than threads, each with one LP or a few. A thread claims a worker for one step, which is one
/// long event, and then chooses again. So no event waits behind another of its worker's while a thread is idle, or runs
/// a later one. A worker takes its queue, its log and its mailbox along, so nothing is copied and nobody pauses.
///
/// A parked event holds addresses of its thread's variables, so its worker stays with that thread.
///
/// It lasts from one pause to the next.
class WorkerPool {
 public:
  /// Once the workers have prepared to run.
  WorkerPool(RankState& rank, std::span<const std::unique_ptr<Worker>> workers);

  /// By the thread of `seat`. Never waits.
  Worker::Activity step(Seat& seat);

 private:
  static constexpr int kFree = -1;
  static constexpr int kPaused = -2;
  static constexpr std::uint64_t kNotHeld = UINT64_MAX;

  /// Acquire and release on `holder` hand the worker from thread to thread. The rest are hints, and relaxed.
  struct alignas(64) Place {
    std::atomic<int> holder{kFree};
    /// The time of its next event, mail aside.
    std::atomic<Time> next{0};
    /// The version of the GVT result under which it last found nothing to run.
    std::atomic<std::uint64_t> held_at{kNotHeld};
    std::atomic<bool> has_uncommitted{false};
  };
  /// One thread's.
  struct alignas(64) Cursor {
    /// Where a search begins, so that workers with equal times take turns.
    std::size_t first = 0;
    /// The worker that is next to be visited out of turn.
    std::size_t visited = 0;
  };

  /// Returns the number of workers if none has anything to run.
  [[nodiscard]] std::size_t find_earliest(int thread, std::uint64_t version) const;
  bool claim(std::size_t index, int thread);
  /// Steps a worker that has been claimed, and gives it up.
  Worker::Step run(std::size_t index, Seat& seat, Worker::Duty duty);
  Worker::Activity pause(Seat& seat);

  RankState& rank_;
  std::span<const std::unique_ptr<Worker>> workers_;
  std::vector<Place> places_;
  std::vector<Cursor> cursors_;
};

}  // namespace tw::engine
