// Large packets, put together from fragments that come in any order.
#pragma once

#include <map>
#include <optional>
#include <utility>

#include "comm/frame.hpp"

namespace tw::comm {

class Reassembly {
 public:
  /// `fragment` starts at its FragmentHeader. Returns the packet once it is whole.
  std::optional<Bytes> add(int rank, std::span<const std::byte> fragment) {
    const auto header = take<FragmentHeader>(fragment);
    if (header.packet_bytes > kMaxPacketBytes) throw LinkFailure("a fragment names an impossible size");
    const auto entry = partial_.try_emplace({rank, header.packet_id}, header.packet_bytes).first;
    Partial& packet = entry->second;
    if (header.offset + fragment.size() > packet.bytes.size()) throw LinkFailure("a fragment lies outside its packet");
    std::ranges::copy(fragment, packet.bytes.begin() + header.offset);
    packet.arrived_bytes += fragment.size();
    if (packet.arrived_bytes < packet.bytes.size()) return std::nullopt;
    return std::move(partial_.extract(entry).mapped().bytes);
  }

 private:
  struct Partial {
    explicit Partial(std::size_t size) : bytes(size) {}
    Bytes bytes;
    std::size_t arrived_bytes = 0;
  };

  std::map<std::pair<int, std::uint32_t>, Partial> partial_;
};

}  // namespace tw::comm
