// One event for many LPs, as one message to each rank.
//
// Within a rank a multicast is an ordinary send to each receiver, and so is undone, saved and moved like any other.
// Only on the wire are its copies joined, and so are the anti-messages that revoke them.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "engine/net/messages.hpp"

namespace tw::engine {

/// Those of `count` ids from `first` on that the receiving rank owns. The copy for the id `first + i` has the serial of
/// the message's event plus `serial_offset + i`.
struct ReceiverRun {
  std::uint32_t serial_offset;
  LpId first;
  LpId count;
};

/// It travels as the head of `event`, the number of runs (u32), the runs, and the payload.
struct Multicast {
  /// The copy with the least key.
  const Event& event;
  std::span<const ReceiverRun> runs;
};

std::size_t wire_bytes(const Multicast& multicast);
void encode(comm::PacketWriter& packet, const Multicast& multicast);
/// Gives `take` each copy, with a payload of its own. Throws comm::NetworkError on bytes that `encode` did not write.
void decode_multicast(const comm::Message& message, const Partition& partition, std::size_t event_types,
                      Account& account, const std::function<void(const Event&)>& take);

/// Whether `later` differs from `earlier` only in its receiver and by a higher serial.
inline bool is_later_copy(const Event& later, const Event& earlier) {
  const Key& key = later.key;
  return key.time == earlier.key.time && key.sender == earlier.key.sender && key.depth == earlier.key.depth &&
         key.kind() == earlier.key.kind() && key.serial() > earlier.key.serial() &&
         later.incarnation == earlier.incarnation && later.type == earlier.type &&
         std::ranges::equal(payload_of(later), payload_of(earlier));
}

class MulticastPacker {
 public:
  using Send = std::function<void(int rank, const Multicast&)>;

  /// `copies` are all for other ranks, and each is a later copy of the one before. Sends each of those ranks one
  /// message, or more where one packet cannot hold its runs. A range of ids is one run, under any placement.
  void pack(std::span<const Event* const> copies, const Partition& partition, const Send& send);

 private:
  /// Copies that follow each other to one rank. A `stretch` is a part of the multicast that missed no id.
  struct Piece {
    int rank;
    std::size_t stretch;
    const Event* first;
    LpId last_id;
  };

  void cut_into_pieces(std::span<const Event* const> copies, const Partition& partition);

  // Kept only so that a multicast allocates nothing.
  std::vector<Piece> pieces_;
  std::vector<ReceiverRun> runs_;
};

}  // namespace tw::engine
