// Keeps a rank answering, and watching its peers, whatever the rest of the program is doing.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "comm/channel.hpp"

namespace tw::comm {

/// Between two polls of a wait: at first it yields, and then it naps.
void pause_after(std::chrono::nanoseconds waited);

/// Owns the lock that every call into MPI holds, and a thread that ticks all open channels. So
/// a rank that is busy reading input, saving, or blocked on its output still answers pings. The heartbeat's own
/// channel watches the next rank of a ring, so that every dead rank and every partition is noticed, and carries
/// failures to the ranks that report them.
class Heartbeat final : private Transport::Receiver {
 public:
  Heartbeat(std::unique_ptr<Link> link, int rank, int ranks, int limit_ticks);
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;
  ~Heartbeat() override = default;

  static constexpr int kNoPeer = -1;

  /// Calls `done` under the lock until it returns true: at first yielding, then napping. Meanwhile the channels
  /// make progress, since the ranks that are awaited may be waiting for their packets. Throws NetworkError.
  void wait(int peer, const std::function<bool()>& done);

  /// The ranks that the heartbeat's own channel may have to send to.
  [[nodiscard]] std::vector<int> peers() const;

  std::mutex& lock() { return lock_; }
  FailureLatch& latch() { return latch_; }
  // The caller of the following must hold the lock.
  Channel& own_channel() { return own_; }
  /// `own_lock` is null for a channel whose users take this object's.
  void add(Channel& channel, std::mutex* own_lock) { channels_.emplace(&channel, own_lock); }
  void remove(Channel& channel) { channels_.erase(&channel); }

 private:
  void run(const std::stop_token& stop);
  void tick();
  void on_each_channel(void (Channel::*call)());
  void receive(int rank, std::span<const std::byte> packet) override;

  int rank_;
  int ranks_;
  std::mutex lock_;
  FailureLatch latch_;
  bool failure_forwarded_ = false;
  Channel own_;
  std::map<Channel*, std::mutex*> channels_;
  /// Declared last, so that it stops before the other members are destroyed.
  std::jthread thread_;
};

}  // namespace tw::comm
