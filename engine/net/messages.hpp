// The engine's kinds of message, to and from the wire. Decoders throw comm::NetworkError on bytes that no
// encoder wrote.
#pragma once

#include <cstring>

#include "comm/wire.hpp"
#include "engine/gvt/reduction.hpp"
#include "engine/lp/partition.hpp"
#include "engine/queue/payload.hpp"

namespace tw::engine {

enum MessageKind : std::uint32_t { kEventMessage, kOutputMessage, kTokenMessage, kNoticeMessage, kMulticastMessage };

/// An event travels as its own bytes from `depth` to `type`, then its payload.
inline constexpr std::size_t kEventHeadBytes = offsetof(Event, size) - sizeof(Time);

inline std::size_t wire_bytes(const Event& event) {
  return comm::kMessageHeaderBytes + kEventHeadBytes + (event.size == Event::kBlob ? blob_bytes(event) : event.size);
}

inline void encode(comm::PacketWriter& packet, const Event& event) {
  std::byte* const body = packet.add(event.key.time, kEventMessage, wire_bytes(event) - comm::kMessageHeaderBytes);
  std::memcpy(body, reinterpret_cast<const std::byte*>(&event) + sizeof(Time), kEventHeadBytes);
  if (event.size == Event::kBlob) {
    std::memcpy(body + kEventHeadBytes, payload_of(event).data(), blob_bytes(event));
  } else {
    static_assert(detail::kInlineEventBytes <= comm::PacketWriter::kSlackBytes);
    std::memcpy(body + kEventHeadBytes, event.payload.data(), detail::kInlineEventBytes);
  }
}

inline void encode(comm::PacketWriter& packet, const Token& token) {
  std::memcpy(packet.add(token.summary.floor.time, kTokenMessage, sizeof token), &token, sizeof token);
}

/// The caller owns the event's payload.
inline Event decode_event(const comm::Message& message, const Partition& partition, std::size_t event_types,
                          Account& account) {
  Event event{};
  if (message.body.size() >= kEventHeadBytes) {
    event.key.time = message.timestamp;
    std::memcpy(reinterpret_cast<std::byte*>(&event) + sizeof(Time), message.body.data(), kEventHeadBytes);
  }
  const bool timely = std::bit_cast<std::uint64_t>(message.timestamp) < std::bit_cast<std::uint64_t>(kNever);
  if (message.body.size() < kEventHeadBytes || !timely || !partition.is_local(event.destination) ||
      event.type >= event_types) {
    throw comm::NetworkError("another rank sent a malformed event");
  }
  if (message.body.size() != kEventHeadBytes) set_payload(event, message.body.subspan(kEventHeadBytes), account);
  return event;
}

inline Token decode_token(const comm::Message& message) {
  Token token{};
  if (message.body.size() == sizeof token) std::memcpy(static_cast<void*>(&token), message.body.data(), sizeof token);
  if (message.body.size() != sizeof token || token.way > Token::Way::down) {
    throw comm::NetworkError("another rank sent a malformed GVT token");
  }
  return token;
}

}  // namespace tw::engine
