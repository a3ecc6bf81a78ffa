// Packets of any size over a link, with flow control and liveness.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>

#include "comm/backlog.hpp"
#include "comm/failure_latch.hpp"
#include "comm/liveness.hpp"
#include "comm/reassembly.hpp"

namespace tw::comm {

/// The calls named as Transport's mean what they mean there. A channel has no lock, clock or thread, and never
/// waits. A failure is recorded in the latch, not thrown.
///
/// Credit is counted in frames, since each takes a whole buffer. A packet may be sent on one credit, leaving the
/// count negative. So a packet larger than the window gets through, and one that was accepted arrives even if credit is
/// withheld.
///
/// Among many ranks each peer starts with little credit, since any might use it. But most ranks talk to few others. So
/// a peer that has had to wait gets twice as much, from a reserve that they share, and slowly returns what it stops
/// needing.
class Channel {
 public:
  /// A peer's credit when none of its frames is on the way: at first, and at most.
  struct Windows {
    int first;
    int widest = 256;
  };

  Channel(std::unique_ptr<Link> link, int rank, int ranks, int limit_ticks, FailureLatch& latch)
      : Channel(std::move(link), rank, ranks, limit_ticks, latch, {window_frames(ranks)}) {}
  Channel(std::unique_ptr<Link> link, int rank, int ranks, int limit_ticks, FailureLatch& latch,
          const Windows& windows);

  /// The credit that each peer starts with. It shrinks as ranks are added, so that the sum hardly grows.
  static int window_frames(int ranks);

  [[nodiscard]] bool try_send(int rank, std::span<const std::byte> packet);
  void send_urgent(int rank, std::span<const std::byte> packet);
  std::size_t poll(Transport::Receiver& receiver);
  void withhold_credit(bool on);
  [[nodiscard]] bool flushed();

  /// Makes progress for an owner that is not polling. Packets are kept for its next `poll`, and earn no credit yet.
  void make_progress();
  /// Expects a sign of life from `rank`, as every send does.
  void watch(int rank) { liveness_.watch(rank); }
  /// Call it once in each kTickPeriod.
  void tick();
  /// Pings the watched peers without waiting for a tick.
  void ping();
  [[nodiscard]] bool all_answered() const { return liveness_.all_answered(); }

  /// From now on nothing is sent, and whatever arrives is dropped. Closing must finish within the peer timeout.
  void stop_sending();
  /// Frames sent less frames received. Once all ranks have stopped sending, the sum over them falls to 0 and stays
  /// there.
  [[nodiscard]] std::int64_t net_frames_sent() const { return net_frames_sent_; }
  /// Called until it returns true, once that sum is 0.
  bool try_disconnect();

 private:
  struct Peer {
    int credit;
    /// What it may have on its way here, and the packets that it has sent since it last had to wait.
    std::int16_t window;
    std::int16_t calm_packets = 0;
    std::uint16_t owed = 0;
    bool due = false;
    bool starved = false;
  };
  struct Kept {
    int rank;
    bool urgent;
    Bytes packet;
  };

  void send_packet(int rank, bool urgent, std::span<const std::byte> packet);
  void send_frame(int rank, FrameKind kind, bool urgent = true, std::span<const std::byte> body = {});
  FrameHeader header_for(int rank, FrameKind kind, bool urgent);
  /// Without a receiver, packets are kept.
  std::size_t advance(Transport::Receiver* receiver);
  bool accept(std::span<const std::byte> frame, Transport::Receiver* receiver);
  void deliver(int rank, bool urgent, std::span<const std::byte> packet, Transport::Receiver& receiver);
  void widen(int rank);
  void owe(int rank, int frames);
  void return_credit();
  void fail(const LinkFailure& failure);

  std::unique_ptr<Link> link_;
  FailureLatch& latch_;
  int rank_;
  Windows windows_;
  int reserve_frames_;
  std::vector<Peer> peers_;
  /// Peers that are owed so much credit that it is returned at once, and not with the next packet.
  std::vector<int> due_;
  Backlog backlog_;
  Reassembly reassembly_;
  std::deque<Kept> kept_;
  Liveness liveness_;
  std::int64_t net_frames_sent_ = 0;
  int ticks_since_stop_ = 0;
  bool withholding_ = false;
  bool polled_ = false;
  bool stopped_ = false;
  bool broken_ = false;
};

}  // namespace tw::comm
