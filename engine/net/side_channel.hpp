// A rank's second or later channel to the other ranks, which carries only events.
#pragma once

#include <atomic>

#include "engine/net/remote_router.hpp"

namespace tw::engine {

/// Its passes run beside those of the control program and of the other channels. A GVT round holds all of them between
/// two passes while it scans, so that it sees the rank as if one thread had made every pass.
class SideChannel final : private comm::Transport::Receiver {
 public:
  SideChannel(RankState& rank, int channel, comm::Transport& transport, nic::ControlProgram& card)
      : transport_(transport), router_(rank, channel, transport, card, in_flight_, std::nullopt) {}

  /// From any thread. Never waits, and returns whether anything moved.
  bool step() {
    // Sequentially consistent: either this sees the round's wish, or the round sees this pass.
    if (wanted_.load(std::memory_order_relaxed) || in_pass_.load(std::memory_order_relaxed) || in_pass_.exchange(true))
      return false;
    bool moved = false;
    // An exception leaves `in_pass_` set, which keeps other threads off a transport that has failed.
    if (!wanted_.load()) {
      moved = transport_.poll(*this) != 0;
      router_.deliver();
      moved = router_.take_outbox() || moved;
      moved = router_.flush() || moved;
    }
    in_pass_.store(false, std::memory_order_release);
    return moved;
  }

  /// Lets no new pass begin until `release`. Returns whether none is under way.
  bool hold() {
    wanted_.store(true);
    return !in_pass_.load();
  }
  void release() { wanted_.store(false, std::memory_order_release); }

  // While held, or in a pause.
  RemoteRouter& router() { return router_; }
  InFlight& in_flight() { return in_flight_; }

 private:
  void receive(int /*rank*/, std::span<const std::byte> packet) override { router_.receive(packet); }

  comm::Transport& transport_;
  InFlight in_flight_;
  RemoteRouter router_;
  alignas(64) std::atomic<bool> in_pass_{false};
  std::atomic<bool> wanted_{false};
};

}  // namespace tw::engine
