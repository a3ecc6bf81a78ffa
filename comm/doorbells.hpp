// Lets a rank wake the progress thread of another on its host, as a card's interrupt would.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "comm/cluster.hpp"

namespace tw::comm {

/// A thread that wakes to poll takes ten microseconds or more from the worker whose core it borrows, which is about
/// all that preemption can win. With these it wakes only for a message that is in conflict with a long event.
/// Everything here is a hint, so what is watched is read and written relaxed: a ring that is lost
/// leaves the message to the nap's end.
class Doorbells {
 public:
  struct alignas(64) Bell {
    std::atomic<std::uint32_t> rung;
    std::atomic<std::uint32_t> watchers;
    /// The latest timestamp among the watched events. Once one of them has ended, it may be too high.
    std::atomic<double> latest;
  };

  /// Called by every rank together. Returns null where no other rank shares this host, or memory cannot be shared.
  static std::unique_ptr<Doorbells> join(Cluster& cluster);
  Doorbells(const Doorbells&) = delete;
  Doorbells& operator=(const Doorbells&) = delete;
  virtual ~Doorbells() = default;

  /// Whether every rank can ring this one.
  [[nodiscard]] bool reach_all() const { return reach_all_; }

  /// Called by a worker, around a long event.
  void watch(double timestamp);
  void unwatch();

  /// Called after a packet has gone to `rank`, with the least timestamp in it.
  void ring_if_watched(int rank, double timestamp);
  void ring_own() { ring(own_); }
  /// Called by the progress thread. Returns early once rung.
  virtual void nap(std::int64_t most_ns) = 0;

 protected:
  /// The bell of a rank on another host is null.
  Doorbells(std::vector<Bell*> bell_of_rank, int rank);
  [[nodiscard]] Bell& own() const { return own_; }

 private:
  virtual void ring(Bell& bell) = 0;

  std::vector<Bell*> bell_of_rank_;
  Bell& own_;
  bool reach_all_;
};

}  // namespace tw::comm
