// The frames and collectives of a simulated cluster.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "comm/channel.hpp"
#include "comm/cluster.hpp"
#include "tests/simulated/machine/conditions.hpp"
#include "tests/simulated/machine/scheduler.hpp"

namespace tw::simulated {

/// One rank's.
struct Traffic {
  /// What it has sent, and of those the ones outside flow control.
  std::uint64_t packets = 0;
  std::uint64_t urgent_packets = 0;
  std::uint64_t delivered_packets = 0;
  std::uint64_t refusals = 0;
  /// Frames that arrived after a later one.
  std::uint64_t overtaken = 0;
  // These count both ways. Control frames are tokens that travel alone, notices and credit.
  std::uint64_t data_frames = 0;
  std::uint64_t data_bytes = 0;
  std::uint64_t control_frames = 0;
  std::uint64_t collective_messages = 0;
  std::uint64_t collective_bytes = 0;
};

/// One rank's end of the network. All of them share `peers`, in rank order. Only the links are simulated: packets go
/// through the real `comm::Channel`, with its framing and credit.
class Endpoint final : public comm::Cluster {
 public:
  Endpoint(Scheduler& scheduler, const Costs& costs, const Faults& faults, std::deque<Endpoint>& peers, int rank)
      : scheduler_(scheduler), costs_(costs), faults_(faults), peers_(peers), rank_(rank) {}

  /// Sees each packet just before the engine does.
  std::function<void(std::span<const std::byte>)> inspect;
  [[nodiscard]] const Traffic& traffic() const { return traffic_; }
  [[nodiscard]] bool awaits_collectives() const { return !collective_messages_.empty(); }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return static_cast<int>(peers_.size()); }
  /// Each rank is a host.
  std::vector<comm::Bytes> gather_on_host(std::span<const std::byte> mine) override {
    return {{mine.begin(), mine.end()}};
  }
  /// The transport must not outlive this object.
  std::unique_ptr<comm::Transport> connect(comm::TransportKind kind) override;
  [[noreturn]] void abort(int /*status*/) override { fail_run("a rank aborted the run"); }

 private:
  class Link;
  class Transport;

  struct Frame {
    std::int64_t sent_ns;
    comm::Bytes bytes;
  };
  struct CollectiveMessage {
    std::int64_t arrival_ns;
    comm::Bytes bytes;
  };

  Endpoint& peer(int rank) { return peers_.at(static_cast<std::size_t>(rank)); }
  std::int64_t delay_ns(std::size_t bytes);
  /// Does what the heartbeat does while a real rank waits in a collective.
  void finish_sending();
  void send(int rank, std::span<const std::byte> bytes) override;
  comm::Bytes receive(int rank) override;

  Scheduler& scheduler_;
  const Costs& costs_;
  const Faults& faults_;
  std::deque<Endpoint>& peers_;
  int rank_;
  Traffic traffic_;

  comm::FailureLatch latch_{0};
  std::deque<comm::Channel> channels_;
  /// By channel, and then by time of arrival.
  std::map<std::size_t, std::multimap<std::int64_t, Frame>> inbound_;

  /// By sender, and from each in the order of sending.
  std::multimap<int, CollectiveMessage> collective_messages_;
  Scheduler::Thread* in_collective_ = nullptr;
};

}  // namespace tw::simulated
