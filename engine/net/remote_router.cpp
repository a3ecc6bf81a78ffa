#include "engine/net/remote_router.hpp"

#include <algorithm>

#include "engine/job/packing.hpp"
#include "engine/lp/type_names.hpp"

namespace tw::engine {
namespace {

constexpr std::size_t kCongestedBytes = std::size_t{1} << 20;
constexpr std::size_t kFullMailboxEvents = 65536;

}  // namespace

RemoteRouter::RemoteRouter(RankState& rank, int channel, comm::Transport& transport, nic::ControlProgram& card,
                           InFlight& in_flight, const std::optional<Readers>& readers)
    : rank_(rank),
      channel_(channel),
      transport_(transport),
      card_(card),
      in_flight_(in_flight),
      readers_(readers),
      outbox_(rank.mailboxes[rank.owner_of_channel(channel)]),
      pool_(rank.pools[rank.owner_of_channel(channel)]),
      event_types_(event_types().size()),
      account_(rank.budget, &rank.payload_pools[rank.owner_of_channel(channel)],
               rank.mail_pools_of(rank.owner_of_channel(channel))),
      links_(transport, rank.job.cluster.size(), in_flight, account_, card.doorbells()),
      arrivals_(static_cast<std::size_t>(rank.workers)) {}

RemoteRouter::~RemoteRouter() {
  for (const Chunk* chunk = outbox_.take(); chunk != nullptr; chunk = chunk->next) {
    for (const Event& event : chunk->events()) release_payload(event, account_);
  }
}

void RemoteRouter::receive(std::span<const std::byte> packet) {
  // MPI's channels share one lock, which is held now. A copy frees it sooner than taking many events apart would.
  if (rank_.job.settings.channels == 1 || packet.size() > transport_.batch_bytes()) return take_apart(packet);
  packets_.insert(packets_.end(), packet.begin(), packet.end());
  packet_sizes_.push_back(packet.size());
}

inline void RemoteRouter::add_arrival(const Event& event, const Partition& partition) {
  const int worker = partition.worker_of(event.destination);
  Batch& batch = arrivals_[static_cast<std::size_t>(worker)];
  if (batch.empty()) undelivered_.push_back(worker);
  batch.add(event, account_.mail() != nullptr ? account_.mail()->chunks_for(worker, pool_) : pool_);
}

void RemoteRouter::take_apart(std::span<const std::byte> packet) {
  const Partition& partition = rank_.partition();
  comm::PacketReader reader{packet};
  if (reader.tag() != Links::kNoColour) in_flight_.packet_received(reader.tag());
  while (!reader.done()) {
    const comm::Message message = reader.next();
    if (message.kind == kEventMessage) {
      add_arrival(decode_event(message, partition, event_types_, account_), partition);
    } else if (message.kind == kMulticastMessage) {
      decode_multicast(message, partition, event_types_, account_,
                       [&](const Event& copy) { add_arrival(copy, partition); });
    } else {
      read_control_message(message);
    }
  }
}

void RemoteRouter::read_control_message(const comm::Message& message) {
  if (readers_ && message.kind == kOutputMessage) {
    readers_->writer.add({message.body.begin(), message.body.end()});
  } else if (message.kind == kNoticeMessage && message.body.size() == sizeof noticed_requests_) {
    const auto requests = unpack<std::uint16_t>(message.body);
    --net_notices_sent_;
    noticed_requests_ |= requests;
    called_ = called_ || requests == kCallToPause;
  } else if (!readers_ || message.kind != kTokenMessage || !readers_->gvt.receive(decode_token(message))) {
    throw comm::NetworkError("another rank sent a message out of turn");
  }
}

void RemoteRouter::deliver() {
  std::span<const std::byte> left = packets_;
  for (const std::size_t size : packet_sizes_) take_apart(std::exchange(left, left.subspan(size)).first(size));
  packets_.clear();
  packet_sizes_.clear();

  for (const int worker : undelivered_) {
    // The earliest message of a batch decides for all.
    const Key earliest = arrivals_[static_cast<std::size_t>(worker)].least();
    rank_.mailboxes[static_cast<std::size_t>(worker)].push(arrivals_[static_cast<std::size_t>(worker)]);
    card_.peek(worker, &earliest, channel_);
  }
  undelivered_.clear();
}

bool RemoteRouter::take_outbox() {
  if (outbox_.empty()) return false;
  const Partition& partition = rank_.partition();
  Chunk* const chunks = outbox_.take();
  const auto send_last = [&](const Event& event) {
    if (!later_copies_.empty()) [[unlikely]] {
      return send_with_copies(event);
    }
    links_.send(partition.rank_of(event.destination), event);
    release_payload(event, account_);
  };
  // Chunks come newest first. Reading each backward keeps the copies of a multicast together.
  const Event* last = nullptr;
  for (const Chunk* chunk = chunks; chunk != nullptr; chunk = chunk->next) {
    for (std::size_t slot = chunk->count; slot-- > 0;) {
      const Event& event = chunk->slots[slot];
      if (last != nullptr) is_later_copy(*last, event) ? later_copies_.push_back(last) : send_last(*last);
      last = &event;
    }
  }
  if (last != nullptr) send_last(*last);
  ChunkPool::return_to_pools(chunks);
  // The count of packets in flight covers them now.
  outbox_.publish({});
  return true;
}

void RemoteRouter::send_with_copies(const Event& earliest) {
  later_copies_.push_back(&earliest);
  std::ranges::reverse(later_copies_);
  packer_.pack(later_copies_, rank_.partition(),
               [&](int rank, const Multicast& multicast) { links_.send(rank, multicast); });
  for (const Event* copy : later_copies_) release_payload(*copy, account_);
  later_copies_.clear();
}

bool RemoteRouter::congested() const { return links_.waiting_bytes() > kCongestedBytes; }

bool RemoteRouter::a_mailbox_is_full() const {
  return std::ranges::any_of(rank_.mailboxes, [](const Mailbox& each) { return each.waiting() > kFullMailboxEvents; });
}

}  // namespace tw::engine
