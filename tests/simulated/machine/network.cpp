#include "tests/simulated/machine/network.hpp"

namespace tw::simulated {

class Endpoint::Link final : public comm::Link {
 public:
  Link(Endpoint& end, std::size_t channel) : end_(end), channel_(channel), inbound_(end.inbound_[channel]) {}

  bool try_send(int rank, std::span<const std::byte> head, std::span<const std::byte> body) override {
    Scheduler& scheduler = end_.scheduler_;
    if (rank == end_.rank_ || head.size() + body.size() > comm::kFrameBytes)
      fail_run("a frame that no link would take");
    if (scheduler.dice().chance(end_.faults_.busy_link_chance)) return false;
    Frame frame{scheduler.now_ns(), {head.begin(), head.end()}};
    frame.bytes.insert(frame.bytes.end(), body.begin(), body.end());
    pay_for(frame);
    const std::int64_t arrival_ns = scheduler.now_ns() + end_.delay_ns(frame.bytes.size());
    end_.peer(rank).inbound_[channel_].emplace(arrival_ns, std::move(frame));
    return true;
  }

  std::span<const std::byte> receive() override {
    if (inbound_.empty() || inbound_.begin()->first > end_.scheduler_.now_ns()) return {};
    const std::int64_t last_sent_ns = last_.sent_ns;
    last_ = std::move(inbound_.extract(inbound_.begin()).mapped());
    if (last_.sent_ns < last_sent_ns) ++end_.traffic_.overtaken;
    pay_for(last_);
    return last_.bytes;
  }

  std::size_t sending() override { return 0; }

 private:
  void pay_for(const Frame& frame) {
    std::span bytes{frame.bytes};
    const bool is_control = comm::take<comm::FrameHeader>(bytes).urgent;
    ++(is_control ? end_.traffic_.control_frames : end_.traffic_.data_frames);
    if (!is_control) end_.traffic_.data_bytes += frame.bytes.size();
    end_.scheduler_.spend(end_.costs_.packet_ns + static_cast<std::int64_t>(end_.costs_.packing_ns_per_byte *
                                                                            static_cast<double>(frame.bytes.size())));
  }

  Endpoint& end_;
  std::size_t channel_;
  std::multimap<std::int64_t, Frame>& inbound_;
  Frame last_{};
};

class Endpoint::Transport final : public comm::Transport, private comm::Transport::Receiver {
 public:
  Transport(Endpoint& end, comm::Channel& channel) : end_(end), channel_(channel) {}

  [[nodiscard]] std::size_t batch_bytes() const override { return end_.costs_.batch_bytes; }

  bool try_send(int rank, std::span<const std::byte> packet) override {
    const bool sent =
        !end_.scheduler_.dice().chance(end_.faults_.credit_refusal_chance) && channel_.try_send(rank, packet);
    ++(sent ? end_.traffic_.packets : end_.traffic_.refusals);
    return sent;
  }

  void send_urgent(int rank, std::span<const std::byte> packet) override {
    ++end_.traffic_.packets;
    ++end_.traffic_.urgent_packets;
    channel_.send_urgent(rank, packet);
  }

  std::size_t poll(comm::Transport::Receiver& receiver) override {
    end_.latch_.throw_if_due();
    receiver_ = &receiver;
    return channel_.poll(*this);
  }

  void withhold_credit(bool on) override { channel_.withhold_credit(on); }
  void close() override {}

 private:
  void receive(int rank, std::span<const std::byte> packet) override {
    ++end_.traffic_.delivered_packets;
    if (end_.inspect) end_.inspect(packet);
    receiver_->receive(rank, packet);
  }

  Endpoint& end_;
  comm::Channel& channel_;
  comm::Transport::Receiver* receiver_ = nullptr;
};

std::unique_ptr<comm::Transport> Endpoint::connect(comm::TransportKind /*kind*/) {
  auto link = std::make_unique<Link>(*this, channels_.size());
  const comm::Channel::Windows windows =
      costs_.credit_frames != 0
          ? comm::Channel::Windows{costs_.credit_frames, costs_.credit_frames * costs_.credit_frames}
          : comm::Channel::Windows{comm::Channel::window_frames(size())};
  return std::make_unique<Transport>(*this, channels_.emplace_back(std::move(link), rank_, size(), 0, latch_, windows));
}

std::int64_t Endpoint::delay_ns(std::size_t bytes) {
  Dice& dice = scheduler_.dice();
  return costs_.latency_ns + static_cast<std::int64_t>(static_cast<double>(bytes) / costs_.bytes_per_ns) +
         (dice.chance(faults_.packet_delay_chance) ? dice.up_to(faults_.longest_packet_delay_ns) : 0);
}

void Endpoint::finish_sending() {
  for (comm::Channel& channel : channels_) {
    for (; !channel.flushed(); scheduler_.spend(costs_.idle_ns)) channel.make_progress();
  }
}

void Endpoint::send(int rank, std::span<const std::byte> bytes) {
  finish_sending();
  Endpoint& receiver = peer(rank);
  for (Traffic* traffic : {&traffic_, &receiver.traffic_}) {
    ++traffic->collective_messages;
    traffic->collective_bytes += bytes.size();
  }
  receiver.collective_messages_.emplace(
      rank_, CollectiveMessage{scheduler_.now_ns() + delay_ns(bytes.size()), {bytes.begin(), bytes.end()}});
  if (receiver.in_collective_ != nullptr) scheduler_.wake(*receiver.in_collective_);
}

comm::Bytes Endpoint::receive(int rank) {
  finish_sending();
  in_collective_ = &scheduler_.current();
  scheduler_.wait_until([&] { return collective_messages_.contains(rank); });
  in_collective_ = nullptr;
  const CollectiveMessage message =
      std::move(collective_messages_.extract(collective_messages_.lower_bound(rank)).mapped());
  scheduler_.spend(std::max<std::int64_t>(0, message.arrival_ns - scheduler_.now_ns()));
  // A copy, so that the memory is the receiver's where that is counted.
  return {message.bytes.begin(), message.bytes.end()};
}

}  // namespace tw::simulated
