#include "engine/net/remote_router.hpp"

#include <algorithm>

#include "engine/job/packing.hpp"
#include "engine/lp/type_names.hpp"

namespace tw::engine {
namespace {

constexpr std::size_t kCongestedBytes = std::size_t{1} << 20;
constexpr std::size_t kFullMailboxEvents = 65536;

}  // namespace

RemoteRouter::RemoteRouter(RankState& rank, comm::Transport& transport, nic::ControlProgram& card, GvtEngine& gvt,
                           OrderedWriter& writer)
    : rank_(rank),
      transport_(transport),
      card_(card),
      gvt_(gvt),
      writer_(writer),
      outbox_(rank.mailboxes.back()),
      pool_(rank.pools.back()),
      event_types_(event_types().size()),
      account_(rank.budget, &rank.payload_pools.back()),
      links_(transport, rank.job.cluster.size(), gvt.in_flight(), account_, card.doorbells()),
      arrivals_(static_cast<std::size_t>(rank.job.settings.threads)) {}

RemoteRouter::~RemoteRouter() {
  for (const Chunk* chunk = outbox_.take(); chunk != nullptr; chunk = chunk->next) {
    for (const Event& event : chunk->events()) release_payload(event, account_);
  }
}

void RemoteRouter::receive(std::span<const std::byte> packet) {
  const Partition& partition = rank_.partition();
  comm::PacketReader reader{packet};
  if (reader.tag() != Links::kNoColour) gvt_.in_flight().packet_received(reader.tag());
  while (!reader.done()) {
    const comm::Message message = reader.next();
    if (message.kind == kEventMessage) {
      const Event event = decode_event(message, partition, event_types_, account_);
      const int worker = partition.worker_of(event.destination);
      Batch& batch = arrivals_[static_cast<std::size_t>(worker)];
      if (batch.empty()) undelivered_.push_back(worker);
      batch.add(event, pool_);
    } else if (message.kind == kOutputMessage) {
      writer_.add({message.body.begin(), message.body.end()});
    } else if (message.kind == kNoticeMessage && message.body.size() == sizeof noticed_requests_) {
      ++notices_received_;
      noticed_requests_ |= unpack<std::uint16_t>(message.body);
    } else if (message.kind != kTokenMessage || !gvt_.receive(decode_token(message))) {
      throw comm::NetworkError("another rank sent a message out of turn");
    }
  }
}

void RemoteRouter::deliver() {
  for (const int worker : undelivered_) {
    // The earliest message of a batch decides for all.
    const Key earliest = arrivals_[static_cast<std::size_t>(worker)].least();
    rank_.mailboxes[static_cast<std::size_t>(worker)].push(arrivals_[static_cast<std::size_t>(worker)]);
    card_.peek(worker, &earliest);
  }
  undelivered_.clear();
}

bool RemoteRouter::take_outbox() {
  if (outbox_.empty()) return false;
  const Partition& partition = rank_.partition();
  Chunk* const chunks = outbox_.take();
  for (const Chunk* chunk = chunks; chunk != nullptr; chunk = chunk->next) {
    for (const Event& event : chunk->events()) {
      links_.send(partition.rank_of(event.destination), event);
      release_payload(event, account_);
    }
  }
  ChunkPool::return_to_pools(chunks);
  // The count of packets in flight covers them now.
  outbox_.publish({});
  return true;
}

bool RemoteRouter::congested() const { return links_.waiting_bytes() > kCongestedBytes; }

void RemoteRouter::update_credit(bool workers_are_running) {
  const auto is_full = [](const Mailbox& mailbox) { return mailbox.waiting() > kFullMailboxEvents; };
  transport_.withhold_credit(workers_are_running && std::ranges::any_of(rank_.mailboxes, is_full));
}

}  // namespace tw::engine
