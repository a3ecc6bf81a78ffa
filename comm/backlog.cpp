#include "comm/backlog.hpp"

namespace tw::comm {
namespace {

/// Keeps one poll short.
constexpr std::size_t kFragmentsPerPump = 64;
/// Keeps the link from copying all of a large packet into buffers that it never frees.
constexpr std::size_t kMostFramesInFlight = 512;

struct FragmentHead {
  FrameHeader frame;
  FragmentHeader fragment;
};
static_assert(sizeof(FragmentHead) + kFragmentBytes == kFrameBytes);

}  // namespace

void Backlog::add_frame(int rank, const FrameHeader& header, std::span<const std::byte> body) {
  queues_[rank].frames.push_back({header, Bytes(body.begin(), body.end())});
}

void Backlog::add_large(int rank, const FrameHeader& header, std::span<const std::byte> packet) {
  queues_[rank].large.push_back({header, Bytes(packet.begin(), packet.end()), next_packet_id_++});
  large_bytes_ += packet.size();
}

std::size_t Backlog::pump(Link& link) {
  std::size_t sent = 0;
  for (auto entry = queues_.begin(); entry != queues_.end();) {
    const int rank = entry->first;
    auto& [frames, large] = entry->second;
    while (!frames.empty() && link.try_send(rank, bytes_of(frames.front().header), frames.front().bytes)) {
      frames.pop_front();
      ++sent;
    }
    if (frames.empty() && !large.empty() && link.sending() < kMostFramesInFlight) sent += pump_large(link, rank, large);
    entry = frames.empty() && large.empty() ? queues_.erase(entry) : std::next(entry);
  }
  return sent;
}

std::size_t Backlog::pump_large(Link& link, int rank, std::deque<Waiting>& large) {
  std::size_t sent = 0;
  for (; sent < kFragmentsPerPump && !large.empty(); ++sent) {
    Waiting& packet = large.front();
    const auto size = static_cast<std::uint32_t>(packet.bytes.size());
    const auto length = std::min<std::uint32_t>(kFragmentBytes, size - packet.sent_bytes);
    const FragmentHead head{packet.header, {packet.packet_id, size, packet.sent_bytes}};
    if (!link.try_send(rank, bytes_of(head), std::span(packet.bytes).subspan(packet.sent_bytes, length))) break;
    packet.header.credit = 0;
    packet.sent_bytes += length;
    if (packet.sent_bytes == size) {
      large_bytes_ -= size;
      large.pop_front();
    }
  }
  return sent;
}

}  // namespace tw::comm
