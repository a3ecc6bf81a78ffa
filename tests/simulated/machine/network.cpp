#include "tests/simulated/machine/network.hpp"

namespace tw::simulated {

std::int64_t Endpoint::delay_ns(std::size_t bytes) {
  Dice& dice = scheduler_.dice();
  return costs_.latency_ns + static_cast<std::int64_t>(static_cast<double>(bytes) / costs_.bytes_per_ns) +
         (dice.chance(faults_.packet_delay_chance) ? dice.up_to(faults_.longest_packet_delay_ns) : 0);
}

void Endpoint::send(int rank, std::span<const std::byte> bytes) {
  Endpoint& receiver = peer(rank);
  receiver.collective_messages_.emplace(
      rank_, CollectiveMessage{scheduler_.now_ns() + delay_ns(bytes.size()), {bytes.begin(), bytes.end()}});
  if (receiver.in_collective_ != nullptr) scheduler_.wake(*receiver.in_collective_);
}

comm::Bytes Endpoint::receive(int rank) {
  in_collective_ = &scheduler_.current();
  scheduler_.wait_until([&] { return collective_messages_.contains(rank); });
  in_collective_ = nullptr;
  CollectiveMessage message = std::move(collective_messages_.extract(collective_messages_.lower_bound(rank)).mapped());
  scheduler_.spend(std::max<std::int64_t>(0, message.arrival_ns - scheduler_.now_ns()));
  return std::move(message.bytes);
}

void Endpoint::transmit(int rank, std::span<const std::byte> packet, bool on_credit) {
  if (rank == rank_ || packet.size() > comm::kMaxPacketBytes) fail_run("a packet that no transport would take");
  scheduler_.spend(costs_.packet_ns);
  traffic_.bytes += packet.size();
  peer(rank).inbound_.emplace(scheduler_.now_ns() + delay_ns(packet.size()),
                              Packet{rank_, ++traffic_.packets, on_credit, {packet.begin(), packet.end()}});
}

bool Endpoint::try_send(int rank, std::span<const std::byte> packet) {
  int& used = peer(rank).senders_[rank_].credit_used;
  if (used >= costs_.credit_packets || scheduler_.dice().chance(faults_.credit_refusal_chance)) {
    ++traffic_.refusals;
    return false;
  }
  ++used;
  transmit(rank, packet, true);
  return true;
}

void Endpoint::send_urgent(int rank, std::span<const std::byte> packet) {
  ++traffic_.urgent_packets;
  transmit(rank, packet, false);
}

std::size_t Endpoint::poll(Receiver& receiver) {
  std::size_t count = 0;
  for (const std::int64_t now_ns = scheduler_.now_ns(); !inbound_.empty() && inbound_.begin()->first <= now_ns;) {
    const Packet packet = std::move(inbound_.extract(inbound_.begin()).mapped());
    Sender& sender = senders_[packet.sender];
    if (packet.on_credit) withholding_ ? ++sender.credit_withheld : --sender.credit_used;
    if (packet.number < sender.last_number) ++traffic_.overtaken;
    sender.last_number = std::max(sender.last_number, packet.number);

    scheduler_.spend(costs_.packet_ns);
    if (inspect) inspect(packet.bytes);
    receiver.receive(packet.sender, packet.bytes);
    ++count;
  }
  return count;
}

void Endpoint::withhold_credit(bool on) {
  if (!std::exchange(withholding_, on) || on) return;
  for (auto& [rank, sender] : senders_) sender.credit_used -= std::exchange(sender.credit_withheld, 0);
}

}  // namespace tw::simulated
