#include "comm/monitored_transport.hpp"

#include "comm/signal_shield.hpp"

namespace tw::comm {
namespace {

class MonitoredTransport final : public Transport {
 public:
  MonitoredTransport(std::unique_ptr<Channel> channel, bool uses_mpi, Heartbeat& heartbeat, MpiGroup& world)
      : channel_(std::move(channel)),
        heartbeat_(heartbeat),
        world_(world),
        lock_(uses_mpi ? heartbeat.lock() : own_lock_) {
    const std::lock_guard guard(heartbeat_.lock());
    heartbeat_.add(*channel_, uses_mpi ? nullptr : &own_lock_);
  }
  MonitoredTransport(const MonitoredTransport&) = delete;
  MonitoredTransport& operator=(const MonitoredTransport&) = delete;
  ~MonitoredTransport() override { release(); }

  [[nodiscard]] std::size_t batch_bytes() const override { return kUnfragmentedBytes; }

  bool try_send(int rank, std::span<const std::byte> packet) override {
    const std::lock_guard guard(lock_);
    return channel_ && channel_->try_send(rank, packet);
  }

  void send_urgent(int rank, std::span<const std::byte> packet) override {
    const std::lock_guard guard(lock_);
    if (channel_) channel_->send_urgent(rank, packet);
  }

  std::size_t poll(Receiver& receiver) override {
    const std::lock_guard guard(lock_);
    heartbeat_.latch().throw_if_due();
    return channel_ ? channel_->poll(receiver) : 0;
  }

  void withhold_credit(bool on) override {
    const std::lock_guard guard(lock_);
    if (channel_) channel_->withhold_credit(on);
  }

  void close() override {
    if (!channel_) return;
    drain(*channel_, heartbeat_, world_);
    release();
  }

 private:
  void release() {
    if (!channel_) return;
    const SignalShield shield;
    const std::lock_guard guard(heartbeat_.lock());
    heartbeat_.remove(*channel_);
    channel_.reset();
  }

  std::unique_ptr<Channel> channel_;
  Heartbeat& heartbeat_;
  MpiGroup& world_;
  /// The other libraries' channels have nothing in common, so they may run at once.
  std::mutex own_lock_;
  std::mutex& lock_;
};

}  // namespace

std::unique_ptr<Transport> monitor_transport(std::unique_ptr<Channel> channel, bool uses_mpi, Heartbeat& heartbeat,
                                             MpiGroup& world) {
  return std::make_unique<MonitoredTransport>(std::move(channel), uses_mpi, heartbeat, world);
}

void open_connections(Channel& channel, const std::vector<int>& peers, Heartbeat& heartbeat, MpiGroup& world) {
  {
    const std::lock_guard guard(heartbeat.lock());
    for (const int peer : peers) channel.watch(peer);
    channel.ping();
  }
  heartbeat.wait(Heartbeat::kNoPeer, [&] { return channel.all_answered(); });
  world.sum(0);
}

void drain(Channel& channel, Heartbeat& heartbeat, MpiGroup& world) {
  // A rank that is not here yet may still need this one's packets and pongs.
  world.sum(0);
  const auto stop_and_count = [&] {
    const std::lock_guard guard(heartbeat.lock());
    channel.stop_sending();
    return channel.net_frames_sent();
  };
  while (world.sum(stop_and_count()) != 0) {
    const std::lock_guard guard(heartbeat.lock());
    channel.make_progress();
  }
  heartbeat.wait(Heartbeat::kNoPeer, [&] { return channel.try_disconnect(); });
  world.sum(0);
}

}  // namespace tw::comm
