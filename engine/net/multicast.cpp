#include "engine/net/multicast.hpp"

#include <utility>

namespace tw::engine {
namespace {

constexpr std::size_t kHeadBytes = kEventHeadBytes + sizeof(std::uint32_t);

/// Whether every id between the two receivers had a copy too, as far as any other rank can tell: those ids are the
/// sender's rank's own.
bool continues(const Event& later, const Event& earlier, const Partition& partition) {
  if (later.destination <= earlier.destination ||
      later.destination - earlier.destination != later.key.serial() - earlier.key.serial()) {
    return false;
  }
  for (LpId id = earlier.destination + 1; id != later.destination; ++id) {
    if (!partition.is_local(id)) return false;
  }
  return true;
}

std::size_t most_runs(const Event& event) {
  constexpr std::size_t kOtherBytes = 4096;
  static_assert(comm::kMaxPacketBytes >= detail::kMaxEventBytes + 2 * kOtherBytes);
  return (comm::kMaxPacketBytes - kOtherBytes - payload_of(event).size()) / sizeof(ReceiverRun);
}

void require_valid(bool holds) {
  if (!holds) throw comm::NetworkError("another rank sent a malformed multicast");
}

}  // namespace

std::size_t wire_bytes(const Multicast& multicast) {
  return comm::kMessageHeaderBytes + kHeadBytes + multicast.runs.size_bytes() + payload_of(multicast.event).size();
}

void encode(comm::PacketWriter& packet, const Multicast& multicast) {
  std::byte* body =
      packet.add(multicast.event.key.time, kMulticastMessage, wire_bytes(multicast) - comm::kMessageHeaderBytes);
  const auto runs = static_cast<std::uint32_t>(multicast.runs.size());
  const auto write = [&](std::span<const std::byte> bytes) { body = std::ranges::copy(bytes, body).out; };
  write(std::as_bytes(std::span{&multicast.event, 1}).subspan(sizeof(Time), kEventHeadBytes));
  write(std::as_bytes(std::span{&runs, 1}));
  write(std::as_bytes(multicast.runs));
  write(payload_of(multicast.event));
}

void decode_multicast(const comm::Message& message, const Partition& partition, std::size_t event_types,
                      Account& account, const std::function<void(const Event&)>& take) {
  require_valid(message.body.size() >= kHeadBytes);
  const Event head = decode_event({message.timestamp, kEventMessage, message.body.first(kEventHeadBytes)}, partition,
                                  event_types, account);
  std::uint32_t runs = 0;
  std::memcpy(&runs, &message.body[kEventHeadBytes], sizeof runs);
  require_valid(runs != 0 && runs <= (message.body.size() - kHeadBytes) / sizeof(ReceiverRun));
  const auto payload = message.body.subspan(kHeadBytes + runs * sizeof(ReceiverRun));

  for (std::size_t index = 0; index < runs; ++index) {
    ReceiverRun run{};
    std::memcpy(&run, &message.body[kHeadBytes + index * sizeof run], sizeof run);
    const LpId last = run.first + (run.count - 1);
    require_valid(run.count != 0 && run.first <= last && partition.is_local(run.first) && partition.is_local(last));
    for (LpId i = 0; i < run.count; ++i) {
      if (!partition.is_local(run.first + i)) continue;
      Event copy = head;
      copy.destination = run.first + i;
      copy.key.serial_and_kind = Key::pack(head.key.serial() + run.serial_offset + i, head.key.kind());
      set_payload(copy, payload, account);
      take(copy);
    }
  }
}

void MulticastPacker::cut_into_pieces(std::span<const Event* const> copies, const Partition& partition) {
  pieces_.clear();
  std::size_t stretch = 0;
  const Event* previous = nullptr;
  for (const Event* copy : copies) {
    if (previous != nullptr && !continues(*copy, *previous, partition)) ++stretch;
    const int rank = partition.rank_of(copy->destination);
    if (pieces_.empty() || pieces_.back().rank != rank || pieces_.back().stretch != stretch) {
      pieces_.push_back({rank, stretch, copy, 0});
    }
    pieces_.back().last_id = copy->destination;
    previous = copy;
  }
  std::ranges::sort(pieces_, {}, [](const Piece& each) { return std::pair{each.rank, each.first->key.serial()}; });
}

void MulticastPacker::pack(std::span<const Event* const> copies, const Partition& partition, const Send& send) {
  cut_into_pieces(copies, partition);
  const std::size_t room = most_runs(*copies.front());
  for (auto piece = pieces_.begin(); piece != pieces_.end();) {
    const Piece& opening = *piece;
    runs_.clear();
    for (; piece != pieces_.end() && piece->rank == opening.rank; ++piece) {
      if (runs_.empty() || piece->stretch != std::prev(piece)->stretch) {
        const std::uint64_t offset = piece->first->key.serial() - opening.first->key.serial();
        if (runs_.size() == room || offset > UINT32_MAX) break;
        runs_.push_back({static_cast<std::uint32_t>(offset), piece->first->destination, 0});
      }
      runs_.back().count = piece->last_id - runs_.back().first + 1;
    }
    send(opening.rank, {*opening.first, runs_});
  }
}

}  // namespace tw::engine
