#include "engine/net/links.hpp"

namespace tw::engine {
namespace {

constexpr std::size_t kMostSpareLinks = 64;

}  // namespace

Links::Links(comm::Transport& transport, int ranks, InFlight& in_flight, Account& account, comm::Doorbells* doorbells)
    : transport_(transport),
      in_flight_(in_flight),
      account_(account),
      doorbells_(doorbells),
      batch_bytes_(transport.batch_bytes() -
                   std::min(transport.batch_bytes(), comm::kMessageHeaderBytes + sizeof(Token))),
      links_(static_cast<std::size_t>(ranks)) {}

std::unique_ptr<Links::Link> Links::spare_link() {
  if (spares_.empty()) return std::make_unique<Link>();
  std::unique_ptr<Link> link = std::move(spares_.back());
  spares_.pop_back();
  return link;
}

comm::PacketWriter& Links::begin_packet(int rank) {
  std::unique_ptr<Link>& link = links_[static_cast<std::size_t>(rank)];
  if (!link) {
    link = spare_link();
    unflushed_.push_back(rank);
  }
  if (link->open.size() != 0) seal(rank, *link);
  // Counted from now, so that a packet that waits for credit holds GVT like one on the wire.
  link->open.begin(in_flight_.colour());
  in_flight_.packet_sent();
  return link->open;
}

bool Links::try_send_open(int rank, Link& link) {
  if (!link.waiting.empty() || !transport_.try_send(rank, link.open.bytes())) return false;
  link.open.truncate(0);
  return true;
}

bool Links::seal(int rank, Link& link) {
  const bool sent = try_send_open(rank, link);
  if (!sent) {
    link.waiting.emplace_back(link.open.bytes().begin(), link.open.bytes().end());
    waiting_bytes_ += link.open.size();
    account_.charge(link.open.size());
  }
  link.open.truncate(0);
  if (link.open.capacity() > 16 * transport_.batch_bytes()) link.open = {};
  return sent;
}

void Links::send(const OutputBatch& output) {
  in_flight_.output_sent(output.least);
  for (std::span<const std::byte> left = output.records; !left.empty();) {
    const Time time = OutputRecord::at(left).key.time;
    std::size_t bytes = OutputRecord::at(left).total_bytes();
    while (bytes < left.size() && bytes < 8 * batch_bytes_)
      bytes += OutputRecord::at(left.subspan(bytes)).total_bytes();
    std::memcpy(packet_with_room(0, comm::kMessageHeaderBytes + bytes).add(time, kOutputMessage, bytes), left.data(),
                bytes);
    left = left.subspan(bytes);
  }
}

void Links::send(int rank, const Token& token) {
  Link* link = links_[static_cast<std::size_t>(rank)].get();
  if (link != nullptr && link->open.size() != 0 && link->open.size() <= batch_bytes_ && link->waiting.empty()) {
    const std::size_t size = link->open.size();
    encode(link->open, token);
    const bool sent = transport_.try_send(rank, link->open.bytes());
    link->open.truncate(sent ? 0 : size);
    if (sent) return;
  }
  token_packet_.begin(kNoColour);
  encode(token_packet_, token);
  transport_.send_urgent(rank, token_packet_.bytes());
}

void Links::send_notice(int rank, std::uint16_t requests) {
  token_packet_.begin(kNoColour);
  std::memcpy(token_packet_.add(0, kNoticeMessage, sizeof requests), &requests, sizeof requests);
  transport_.send_urgent(rank, token_packet_.bytes());
}

bool Links::flush() {
  bool sent = false;
  std::erase_if(unflushed_, [&](int rank) {
    Link& link = *links_[static_cast<std::size_t>(rank)];
    for (; !link.waiting.empty() && transport_.try_send(rank, link.waiting.front()); link.waiting.pop_front()) {
      waiting_bytes_ -= link.waiting.front().size();
      account_.release(link.waiting.front().size());
      sent = true;
    }
    if (link.open.size() != 0)
      sent = (link.open.size() < batch_bytes_ ? try_send_open(rank, link) : seal(rank, link)) || sent;
    const Time earliest = std::exchange(link.earliest, kNever);
    if (doorbells_ != nullptr) doorbells_->ring_if_watched(rank, earliest);
    if (!link.waiting.empty() || link.open.size() != 0) return false;
    std::unique_ptr<Link> idle = std::move(links_[static_cast<std::size_t>(rank)]);
    if (spares_.size() < kMostSpareLinks) spares_.push_back(std::move(idle));
    return true;
  });
  return sent;
}

}  // namespace tw::engine
