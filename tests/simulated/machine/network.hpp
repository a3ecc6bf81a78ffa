// The packets and collectives of a simulated cluster.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <unordered_map>

#include "comm/cluster.hpp"
#include "tests/simulated/machine/conditions.hpp"
#include "tests/simulated/machine/scheduler.hpp"

namespace tw::simulated {

struct Traffic {
  std::uint64_t packets = 0;
  /// Of those, the ones outside flow control.
  std::uint64_t urgent_packets = 0;
  std::uint64_t bytes = 0;
  std::uint64_t refusals = 0;
  /// Packets that arrived after a later one from the same rank.
  std::uint64_t overtaken = 0;
};

/// One rank's end of the network. All of them share `peers`, in rank order.
class Endpoint final : public comm::Cluster, public comm::Transport {
 public:
  Endpoint(Scheduler& scheduler, const Costs& costs, const Faults& faults, std::deque<Endpoint>& peers, int rank)
      : scheduler_(scheduler), costs_(costs), faults_(faults), peers_(peers), rank_(rank) {}

  /// Sees each packet just before the engine does.
  std::function<void(std::span<const std::byte>)> inspect;
  [[nodiscard]] const Traffic& traffic() const { return traffic_; }
  [[nodiscard]] bool drained() const { return inbound_.empty() && collective_messages_.empty(); }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return static_cast<int>(peers_.size()); }
  /// Each rank is a host.
  std::vector<comm::Bytes> gather_on_host(std::span<const std::byte> mine) override {
    return {{mine.begin(), mine.end()}};
  }
  std::unique_ptr<Transport> connect(comm::TransportKind /*kind*/) override { fail_run("a rank connected twice"); }
  [[noreturn]] void abort(int /*status*/) override { fail_run("a rank aborted the run"); }

  [[nodiscard]] std::size_t batch_bytes() const override { return costs_.batch_bytes; }
  bool try_send(int rank, std::span<const std::byte> packet) override;
  void send_urgent(int rank, std::span<const std::byte> packet) override;
  std::size_t poll(Receiver& receiver) override;
  void withhold_credit(bool on) override;
  void close() override {}

 private:
  struct Packet {
    int sender;
    std::uint64_t number;
    bool on_credit;
    comm::Bytes bytes;
  };
  struct CollectiveMessage {
    std::int64_t arrival_ns;
    comm::Bytes bytes;
  };
  /// What this rank knows of one that sends to it.
  struct Sender {
    int credit_used = 0;
    int credit_withheld = 0;
    std::uint64_t last_number = 0;
  };

  Endpoint& peer(int rank) { return peers_.at(static_cast<std::size_t>(rank)); }
  std::int64_t delay_ns(std::size_t bytes);
  void transmit(int rank, std::span<const std::byte> packet, bool on_credit);
  void send(int rank, std::span<const std::byte> bytes) override;
  comm::Bytes receive(int rank) override;

  Scheduler& scheduler_;
  const Costs& costs_;
  const Faults& faults_;
  std::deque<Endpoint>& peers_;
  int rank_;
  Traffic traffic_;

  /// By time of arrival.
  std::multimap<std::int64_t, Packet> inbound_;
  std::unordered_map<int, Sender> senders_;
  bool withholding_ = false;

  /// By sender, and from each in the order of sending.
  std::multimap<int, CollectiveMessage> collective_messages_;
  Scheduler::Thread* in_collective_ = nullptr;
};

}  // namespace tw::simulated
