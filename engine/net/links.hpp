// Batches messages into packets for each other rank, and keeps those that wait for credit.
#pragma once

#include <list>
#include <memory>
#include <vector>

#include "comm/doorbells.hpp"
#include "comm/wire.hpp"
#include "engine/gvt/in_flight.hpp"
#include "engine/net/messages.hpp"
#include "engine/net/multicast.hpp"
#include "engine/output/output_records.hpp"

namespace tw::engine {

class Links {
 public:
  /// The tag of a packet that holds only a token or a notice, and is not counted.
  static constexpr std::uint64_t kNoColour = 0;

  Links(comm::Transport& transport, int ranks, InFlight& in_flight, Account& account, comm::Doorbells* doorbells);

  void send(int rank, const Event& event) {
    encode(packet_with_room(rank, wire_bytes(event)), event);
    note_sent(rank, event);
  }
  void send(int rank, const Multicast& multicast) {
    encode(packet_with_room(rank, wire_bytes(multicast)), multicast);
    note_sent(rank, multicast.event);
  }
  /// To rank 0.
  void send(const OutputBatch& output);
  /// At once, with whatever has been batched for that rank if flow control lets it go, and otherwise alone.
  void send(int rank, const Token& token);
  /// At once, and outside flow control. It is not counted as in flight.
  void send_notice(int rank, std::uint16_t requests);
  /// Sends every packet that may go, and returns whether any did. One that may not stays open to further messages.
  bool flush();

  /// Of the full packets that wait for credit.
  [[nodiscard]] std::size_t waiting_bytes() const { return waiting_bytes_; }

 private:
  /// A rank has one only while something is left to send to it, so buffers do not pile up with the number of peers.
  struct Link {
    comm::PacketWriter open;
    /// Not a deque, which allocates even while it is empty.
    std::list<std::vector<std::byte>> waiting;
    /// Of the events batched since the last `flush`.
    Time earliest = kNever;
  };

  void note_sent(int rank, const Event& event) {
    in_flight_.event_sent(event.key);
    Time& earliest = links_[static_cast<std::size_t>(rank)]->earliest;
    earliest = std::min(earliest, event.key.time);
  }
  comm::PacketWriter& packet_with_room(int rank, std::size_t bytes) {
    Link* link = links_[static_cast<std::size_t>(rank)].get();
    const bool fits = link != nullptr && link->open.size() != 0 && link->open.size() + bytes <= batch_bytes_;
    return fits ? link->open : begin_packet(rank);
  }
  comm::PacketWriter& begin_packet(int rank);
  /// Both return whether the open packet was sent. If not, the second adds it to those that wait.
  bool try_send_open(int rank, Link& link);
  bool seal(int rank, Link& link);
  std::unique_ptr<Link> spare_link();

  comm::Transport& transport_;
  InFlight& in_flight_;
  Account& account_;
  comm::Doorbells* doorbells_;
  /// Less room for a token.
  std::size_t batch_bytes_;
  std::vector<std::unique_ptr<Link>> links_;
  /// The ranks with an open or a waiting packet.
  std::vector<int> unflushed_;
  std::vector<std::unique_ptr<Link>> spares_;
  std::size_t waiting_bytes_ = 0;
  comm::PacketWriter token_packet_;
};

}  // namespace tw::engine
