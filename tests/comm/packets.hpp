// Packets that say what they should contain, and a receiver that checks them.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "comm/frame.hpp"

namespace tw::comm {

/// Every byte depends on the sender, the size and the offset, so a misplaced fragment shows.
inline Bytes make_packet(int sender, std::size_t size) {
  Bytes packet(size);
  for (std::size_t i = 0; i < size; ++i) {
    packet[i] = static_cast<std::byte>((i * 0x9E3779B97F4A7C15ULL >> 56) + size * 3 + static_cast<std::size_t>(sender));
  }
  return packet;
}

/// The sizes at which a library or the framing changes its ways.
inline std::vector<std::size_t> size_classes() {
  std::vector<std::size_t> sizes{kMaxPacketBytes};
  const auto around = [&](std::size_t size) { sizes.insert(sizes.end(), {size - 1, size, size + 1}); };
  for (std::size_t size = 1; size <= (1U << 20); size *= 2) around(size);
  for (const std::size_t size : {kUnfragmentedBytes, 2 * kFragmentBytes, 256 * kFragmentBytes}) around(size);
  return sizes;
}

/// How many packets, by sender and size.
using Census = std::map<std::pair<int, std::size_t>, int>;

struct Inbox final : Transport::Receiver {
  void receive(int rank, std::span<const std::byte> packet) override {
    EXPECT_TRUE(std::ranges::equal(packet, make_packet(rank, packet.size())))
        << packet.size() << " bytes from rank " << rank;
    ++census[{rank, packet.size()}];
    ++packets;
  }

  Census census;
  std::size_t packets = 0;
};

}  // namespace tw::comm
