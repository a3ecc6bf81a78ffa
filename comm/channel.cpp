#include "comm/channel.hpp"

#include <limits>
#include <string>

namespace tw::comm {
namespace {

/// Keeps one poll short, however fast frames come.
constexpr int kFramesPerPoll = 256;
/// Bounds the copies that a rank holds when it sends a large event to every other.
constexpr std::size_t kMostLargeBytesWaiting = kMaxPacketBytes;

/// The peers' first windows add up to about this, and so does the reserve.
constexpr int kSharedFrames = 2048;
/// One widening takes at most one part in this many of what is left of the reserve.
constexpr int kPartsOfReserve = 16;
/// A window narrows, by a frame for each packet, once this many of the widest have come without a wait.
constexpr int kCalmWindows = 4;

std::string seconds_text(int ticks) { return std::to_string(ticks / kTicksPerSecond) + " s"; }

}  // namespace

Channel::Channel(std::unique_ptr<Link> link, int rank, int ranks, int limit_ticks, FailureLatch& latch,
                 const Windows& windows)
    : link_(std::move(link)),
      latch_(latch),
      rank_(rank),
      windows_(windows),
      reserve_frames_(kSharedFrames),
      peers_(ranks, Peer{.credit = windows.first, .window = static_cast<std::int16_t>(windows.first)}),
      liveness_(ranks, limit_ticks) {}

int Channel::window_frames(int ranks) { return std::clamp(kSharedFrames / ranks, 4, 256); }

bool Channel::try_send(int rank, std::span<const std::byte> packet) {
  Peer& peer = peers_.at(rank);
  peer.starved = peer.starved || peer.credit <= 0;
  if (peer.credit <= 0) return false;
  if (packet.size() > kUnfragmentedBytes && backlog_.large_bytes() >= kMostLargeBytesWaiting) return false;
  send_packet(rank, false, packet);
  peer.credit -= frames_for(packet.size());
  return true;
}

void Channel::send_urgent(int rank, std::span<const std::byte> packet) { send_packet(rank, true, packet); }

void Channel::send_packet(int rank, bool urgent, std::span<const std::byte> packet) {
  if (packet.size() <= kUnfragmentedBytes) {
    send_frame(rank, FrameKind::packet, urgent, packet);
  } else if (packet.size() <= kMaxPacketBytes) {
    backlog_.add_large(rank, header_for(rank, FrameKind::fragment, urgent), packet);
  } else {
    throw std::length_error("a packet of " + std::to_string(packet.size()) + " bytes is over the limit of " +
                            std::to_string(kMaxPacketBytes));
  }
  liveness_.watch(rank);
}

void Channel::send_frame(int rank, FrameKind kind, bool urgent, std::span<const std::byte> body) {
  const FrameHeader header = header_for(rank, kind, urgent);
  if (broken_ || stopped_) return;
  try {
    if (link_->try_send(rank, bytes_of(header), body)) {
      ++net_frames_sent_;
    } else {
      backlog_.add_frame(rank, header, body);
    }
  } catch (const LinkFailure& failure) {
    fail(failure);
  }
}

FrameHeader Channel::header_for(int rank, FrameKind kind, bool urgent) {
  Peer& peer = peers_.at(rank);
  // A peer is owed at most the window and one further packet.
  static_assert(frames_for(kMaxPacketBytes) < std::numeric_limits<std::uint16_t>::max() / 2);
  const int credit = withholding_ ? 0 : std::exchange(peer.owed, 0);
  return {rank_, static_cast<std::uint16_t>(credit), kind, urgent, std::exchange(peer.starved, false)};
}

std::size_t Channel::poll(Transport::Receiver& receiver) {
  polled_ = true;
  std::size_t packets = 0;
  for (; !kept_.empty(); ++packets) {
    const Kept kept = std::move(kept_.front());
    kept_.pop_front();
    deliver(kept.rank, kept.urgent, kept.packet, receiver);
  }
  packets += advance(&receiver);
  if (!due_.empty()) return_credit();
  return packets;
}

void Channel::make_progress() { advance(nullptr); }

std::size_t Channel::advance(Transport::Receiver* receiver) {
  std::size_t packets = 0;
  if (broken_) return packets;
  try {
    for (int frames = 0; frames < kFramesPerPoll; ++frames) {
      const std::span<const std::byte> frame = link_->receive();
      if (frame.empty()) break;
      --net_frames_sent_;
      if (!stopped_ && accept(frame, receiver)) ++packets;
    }
    if (!backlog_.empty()) net_frames_sent_ += static_cast<std::int64_t>(backlog_.pump(*link_));
  } catch (const LinkFailure& failure) {
    fail(failure);
  }
  return packets;
}

/// Returns whether the frame completed a packet.
bool Channel::accept(std::span<const std::byte> frame, Transport::Receiver* receiver) {
  const auto header = take<FrameHeader>(frame);
  if (header.source < 0 || header.source >= std::ssize(peers_)) throw LinkFailure("a frame came from no known rank");
  peers_[header.source].credit += header.credit;
  if (header.starved) widen(header.source);
  liveness_.heard(header.source);

  std::optional<Bytes> whole;
  switch (header.kind) {
    case FrameKind::packet:
      break;
    case FrameKind::fragment:
      whole = reassembly_.add(header.source, frame);
      if (!whole) return false;
      frame = *whole;
      break;
    case FrameKind::ping:
      send_frame(header.source, FrameKind::pong);
      return false;
    case FrameKind::pong:
      liveness_.answered(header.source);
      return false;
    case FrameKind::credit:
      return false;
    default:
      throw LinkFailure("a frame is of no known kind");
  }
  if (receiver != nullptr) {
    deliver(header.source, header.urgent, frame, *receiver);
  } else {
    kept_.push_back({header.source, header.urgent, whole ? std::move(*whole) : Bytes(frame.begin(), frame.end())});
  }
  return true;
}

void Channel::deliver(int rank, bool urgent, std::span<const std::byte> packet, Transport::Receiver& receiver) {
  if (!urgent) {
    Peer& peer = peers_[rank];
    const bool narrows = peer.window > windows_.first && peer.calm_packets == kCalmWindows * windows_.widest;
    if (narrows) {
      --peer.window;
      ++reserve_frames_;
    } else if (peer.window > windows_.first) {
      ++peer.calm_packets;
    }
    owe(rank, frames_for(packet.size()) - (narrows ? 1 : 0));
  }
  receiver.receive(rank, packet);
}

void Channel::widen(int rank) {
  Peer& peer = peers_[rank];
  const int more = std::min({int{peer.window}, windows_.widest - peer.window, reserve_frames_ / kPartsOfReserve});
  peer.calm_packets = 0;
  peer.window = static_cast<std::int16_t>(peer.window + more);
  reserve_frames_ -= more;
  owe(rank, more);
}

void Channel::owe(int rank, int frames) {
  Peer& peer = peers_[rank];
  peer.owed += frames;
  if (peer.owed >= peer.window / 2 && !std::exchange(peer.due, true)) due_.push_back(rank);
}

void Channel::withhold_credit(bool on) {
  withholding_ = on;
  return_credit();
}

void Channel::return_credit() {
  if (withholding_) return;
  for (const int rank : due_) {
    peers_[rank].due = false;
    if (peers_[rank].owed == 0) continue;
    send_frame(rank, FrameKind::credit);
    liveness_.watch(rank);
  }
  due_.clear();
}

void Channel::tick() {
  if (!std::exchange(polled_, false)) {
    for (int i = 0; i < kPollsPerTick; ++i) make_progress();
  }
  if (!stopped_) {
    ping();
  } else if (++ticks_since_stop_ == liveness_.limit_ticks()) {
    latch_.record("rank " + std::to_string(rank_) + " could not close its connections in " +
                  seconds_text(ticks_since_stop_) + ": a rank has died, or the network is cut");
  }
}

void Channel::ping() {
  if (const auto lost = liveness_.tick([&](int rank) { send_frame(rank, FrameKind::ping); })) {
    latch_.record("rank " + std::to_string(*lost) + " has not answered rank " + std::to_string(rank_) + " for " +
                      seconds_text(liveness_.limit_ticks()) + ": it has died, or the network is cut",
                  lost);
  }
}

void Channel::stop_sending() {
  stopped_ = true;
  backlog_ = {};
  reassembly_ = {};
  kept_.clear();
}

bool Channel::flushed() {
  try {
    return !broken_ && backlog_.empty() && link_->sending() == 0;
  } catch (const LinkFailure& failure) {
    fail(failure);
    return false;
  }
}

bool Channel::try_disconnect() {
  try {
    return flushed() && link_->try_disconnect();
  } catch (const LinkFailure& failure) {
    fail(failure);
    return false;
  }
}

void Channel::fail(const LinkFailure& failure) {
  broken_ = true;
  latch_.record("the network failed on rank " + std::to_string(rank_) + ": " + failure.what());
}

}  // namespace tw::comm
