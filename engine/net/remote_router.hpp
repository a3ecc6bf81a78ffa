// Carries events, text and GVT tokens to and from other ranks.
#pragma once

#include <optional>
#include <vector>

#include "engine/gvt/gvt_engine.hpp"
#include "engine/net/links.hpp"
#include "engine/output/ordered_writer.hpp"

namespace tw::engine {

/// Used within a pass of the control program, and only where there are several ranks.
class RemoteRouter {
 public:
  RemoteRouter(RankState& rank, comm::Transport& transport, nic::ControlProgram& card, GvtEngine& gvt,
               OrderedWriter& writer);
  RemoteRouter(const RemoteRouter&) = delete;
  RemoteRouter& operator=(const RemoteRouter&) = delete;
  ~RemoteRouter();

  /// Takes a packet apart. Its events wait for `deliver`. Throws comm::NetworkError if it is malformed.
  void receive(std::span<const std::byte> packet);
  /// Pushes the events that have arrived into their workers' mailboxes, and has the control program peek at them.
  void deliver();
  /// Packs what the workers have left in the outbox. Returns whether there was anything.
  bool take_outbox();
  /// To rank 0.
  void send(const OutputBatch& output) { links_.send(output); }
  void send(int rank, const Token& token) { links_.send(rank, token); }
  /// Between rank 0 and a rank that sleeps, which may ask for a pause.
  void send_notice(int rank, std::uint16_t requests) { links_.send_notice(rank, requests); }
  [[nodiscard]] std::int64_t notices_received() const { return notices_received_; }
  /// What the notices have asked for since the last call.
  std::uint16_t take_noticed_requests() { return std::exchange(noticed_requests_, 0); }
  /// Transmits every packet that has credit. Returns whether any went.
  bool flush() { return links_.flush(); }

  [[nodiscard]] bool has_unsent_events() const { return !outbox_.empty(); }
  /// Whether so many packets wait for credit that this rank should make no more.
  [[nodiscard]] bool congested() const;
  /// Stops giving credit while a worker has much unread mail. A worker that has paused reads none, and the pause must
  /// still drain, so credit flows unless `workers_are_running`.
  void update_credit(bool workers_are_running);

 private:
  RankState& rank_;
  comm::Transport& transport_;
  nic::ControlProgram& card_;
  GvtEngine& gvt_;
  OrderedWriter& writer_;
  Mailbox& outbox_;
  ChunkPool& pool_;
  std::size_t event_types_;

  Account account_;
  Links links_;
  /// For each worker, and which of them hold something.
  std::vector<Batch> arrivals_;
  std::vector<int> undelivered_;
  std::int64_t notices_received_ = 0;
  std::uint16_t noticed_requests_ = 0;
};

}  // namespace tw::engine
