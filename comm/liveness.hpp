// Notices peers that have stopped answering.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

namespace tw::comm {

/// A peer stays under watch until it answers a ping that left after the last `watch`. So a tick costs nothing for
/// the peers that this rank does not talk to.
class Liveness {
 public:
  /// A limit of 0 never gives a peer up.
  Liveness(int ranks, int limit_ticks) : peers_(ranks), limit_ticks_(limit_ticks) {}

  void watch(int rank) {
    Peer& peer = peers_[rank];
    if (!peer.listed) {
      watched_.push_back(rank);
      peer.listed = true;
    }
    peer.wants_ping = true;
  }
  /// Any frame shows life, since a pong may be queued behind many.
  void heard(int rank) { peers_[rank].silent_ticks = 0; }
  void answered(int rank) { peers_[rank].pinged = false; }

  /// Calls `ping(rank)` where one is due, and returns a peer that has been silent for too long, if there is one.
  template <class Ping>
  std::optional<int> tick(Ping ping) {
    std::optional<int> lost;
    std::erase_if(watched_, [&](int rank) {
      Peer& peer = peers_[rank];
      if (peer.pinged) {
        if (limit_ticks_ > 0 && ++peer.silent_ticks >= limit_ticks_) lost = rank;
      } else if (peer.wants_ping) {
        peer = {.listed = true, .pinged = true};
        ping(rank);
      } else {
        peer.listed = false;
      }
      return !peer.listed;
    });
    return lost;
  }

  [[nodiscard]] bool all_answered() const {
    return std::ranges::none_of(watched_, [&](int rank) { return peers_[rank].pinged; });
  }
  [[nodiscard]] int limit_ticks() const { return limit_ticks_; }

 private:
  struct Peer {
    int silent_ticks = 0;
    bool listed = false;
    bool wants_ping = false;
    bool pinged = false;
  };

  std::vector<Peer> peers_;
  std::vector<int> watched_;
  int limit_ticks_;
};

}  // namespace tw::comm
