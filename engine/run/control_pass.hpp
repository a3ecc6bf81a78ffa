// The engine's side of the control program: what each of its passes does, and in which order.
#pragma once

#include <deque>
#include <optional>

#include "engine/net/side_channel.hpp"
#include "engine/run/memory_pressure.hpp"
#include "engine/run/output_relay.hpp"
#include "engine/run/pause_coordinator.hpp"

namespace tw::engine {

/// By channel. There is none where there is one rank.
using Transports = std::span<const std::unique_ptr<comm::Transport>>;

/// A pass delivers what has arrived, packs what is to go, advances GVT, and transmits. This class connects the parts
/// that do so, and tells the watchdog how long an event may run.
class ControlPass final : public nic::Host, private GvtEngine::Client {
 public:
  ControlPass(RankState& rank, PauseCoordinator& pauses, const MemoryPressure& memory, OutputRelay& output,
              Transports transports, const nic::Escalation& escalation);

  nic::ControlProgram& card() { return card_; }
  GvtEngine& gvt() { return gvt_; }
  [[nodiscard]] const GvtEngine& gvt() const { return gvt_; }
  /// While paused, where there are several ranks.
  RemoteRouter& remote() { return *remote_; }
  /// Ends a pause, before the workers prepare to run.
  void resume(ExecutionMode mode, const std::optional<SafeTime>& safe_time = {});

 private:
  void receive(int rank, std::span<const std::byte> packet) override;
  bool advance(nic::Caller caller) override;
  bool advance_channel(int channel) override;
  [[nodiscard]] std::int64_t watchdog_timeout_ns() const override;

  void send(int rank, const Token& token) override { remote_->send(rank, token); }
  bool hold_channels() override;
  void contribute(RoundSummary& mine) override;
  bool conclude(const RoundSummary& all, bool valid, GvtResult& result) override;

  RankState& rank_;
  PauseCoordinator& pauses_;
  const MemoryPressure& memory_;
  OutputRelay& output_;
  ExecutionMode mode_ = ExecutionMode::optimistic;
  nic::ControlProgram card_;
  GvtEngine gvt_;
  /// Channel 0, which also carries tokens, text and notices.
  std::optional<RemoteRouter> remote_;
  std::deque<SideChannel> side_channels_;
  /// The side channels learn of a round's end when they are next held.
  std::optional<RoundSummary> last_round_;
  bool side_channel_is_congested_ = false;
};

}  // namespace tw::engine
