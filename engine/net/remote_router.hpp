// Carries events, text and GVT tokens to and from other ranks.
#pragma once

#include <optional>
#include <vector>

#include "engine/gvt/gvt_engine.hpp"
#include "engine/net/links.hpp"
#include "engine/output/ordered_writer.hpp"

namespace tw::engine {

/// One channel's. Used within a pass of that channel, and only where there are several ranks.
class RemoteRouter {
 public:
  /// Who takes what is not an event. Only channel 0 carries any of that.
  struct Readers {
    GvtEngine& gvt;
    OrderedWriter& writer;
  };
  /// A notice that asks for nothing.
  static constexpr std::uint16_t kCallToPause = 0;

  RemoteRouter(RankState& rank, int channel, comm::Transport& transport, nic::ControlProgram& card, InFlight& in_flight,
               const std::optional<Readers>& readers);
  RemoteRouter(const RemoteRouter&) = delete;
  RemoteRouter& operator=(const RemoteRouter&) = delete;
  ~RemoteRouter();

  /// `deliver` must follow. Either throws comm::NetworkError if the packet is malformed.
  void receive(std::span<const std::byte> packet);
  /// Pushes the events that have arrived into their workers' mailboxes, and has the control program peek at them.
  void deliver();
  /// Packs what the workers have left in the outbox. Returns whether there was anything.
  bool take_outbox();
  /// To rank 0.
  void send(const OutputBatch& output) { links_.send(output); }
  void send(int rank, const Token& token) { links_.send(rank, token); }
  /// To or from a rank that sleeps, which may ask for a pause or be called to one.
  void send_notice(int rank, std::uint16_t requests) {
    ++net_notices_sent_;
    links_.send_notice(rank, requests);
  }
  /// Those sent less those received.
  [[nodiscard]] std::int64_t net_notices_sent() const { return net_notices_sent_; }
  /// Whether a call to a pause has come since this was last asked.
  bool take_call() { return std::exchange(called_, false); }
  /// What the notices have asked for since the last call.
  std::uint16_t take_noticed_requests() { return std::exchange(noticed_requests_, 0); }
  /// Transmits every packet that has credit. Returns whether any went.
  bool flush() { return links_.flush(); }

  [[nodiscard]] bool has_unsent_events() const { return !outbox_.empty(); }
  /// Whether so many packets wait for credit that this rank should make no more.
  [[nodiscard]] bool congested() const;
  /// Whether some worker has so much unread mail that other ranks should be given no credit.
  [[nodiscard]] bool a_mailbox_is_full() const;
  void withhold_credit(bool on) { transport_.withhold_credit(on); }

 private:
  void take_apart(std::span<const std::byte> packet);
  void add_arrival(const Event& event, const Partition& partition);
  /// Sends `earliest` and `later_copies_` as a multicast.
  void send_with_copies(const Event& earliest);
  void read_control_message(const comm::Message& message);

  RankState& rank_;
  int channel_;
  comm::Transport& transport_;
  nic::ControlProgram& card_;
  InFlight& in_flight_;
  std::optional<Readers> readers_;
  Mailbox& outbox_;
  ChunkPool& pool_;
  std::size_t event_types_;

  Account account_;
  Links links_;
  /// Of the event that is about to be sent, the latest first.
  std::vector<const Event*> later_copies_;
  MulticastPacker packer_;
  /// The packets that have yet to be taken apart, end to end, and their sizes.
  comm::Bytes packets_;
  std::vector<std::size_t> packet_sizes_;
  /// For each worker, and which of them hold something.
  std::vector<Batch> arrivals_;
  std::vector<int> undelivered_;
  std::int64_t net_notices_sent_ = 0;
  bool called_ = false;
  std::uint16_t noticed_requests_ = 0;
};

}  // namespace tw::engine
