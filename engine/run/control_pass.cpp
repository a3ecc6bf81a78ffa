#include "engine/run/control_pass.hpp"

namespace tw::engine {
namespace {

// How long an event may run before the watchdog parks it, so that its worker reads its mail.
constexpr std::int64_t kTimeoutNs = 40'000'000;
/// Where no event can be doomed, the watchdog only lets output and warnings through.
constexpr std::int64_t kSequentialTimeoutNs = 500'000'000;
constexpr std::int64_t kPauseTimeoutNs = 200'000;

}  // namespace

ControlPass::ControlPass(RankState& rank, PauseCoordinator& pauses, const MemoryPressure& memory, OutputRelay& output,
                         Transports transports, const nic::Escalation& escalation)
    : rank_(rank),
      pauses_(pauses),
      memory_(memory),
      output_(output),
      card_(rank.clock, transports.empty() ? nullptr : transports.front().get(), *this, rank.workers, escalation,
            rank.job.settings.channels),
      gvt_(rank, *this) {
  if (transports.empty()) return;
  remote_.emplace(rank, 0, *transports.front(), card_, gvt_.in_flight(), RemoteRouter::Readers{gvt_, output_.writer()});
  for (std::size_t channel = 1; channel < transports.size(); ++channel)
    side_channels_.emplace_back(rank, static_cast<int>(channel), *transports[channel], card_);
}

void ControlPass::resume(ExecutionMode mode, const std::optional<SafeTime>& safe_time) {
  mode_ = mode;
  if (pauses_.only_this_rank_has_paused()) {
    gvt_.resume();
  } else {
    gvt_.restart();
    for (SideChannel& channel : side_channels_) channel.in_flight().forget();
  }
  pauses_.resume(safe_time);
}

std::int64_t ControlPass::watchdog_timeout_ns() const {
  const bool can_leave_events = speculates(mode_) || rank_.ending_now.load(std::memory_order_relaxed);
  if (!pauses_.running() && can_leave_events) return kPauseTimeoutNs;
  return mode_ == ExecutionMode::sequential ? kSequentialTimeoutNs : kTimeoutNs;
}

void ControlPass::receive(int /*rank*/, std::span<const std::byte> packet) { remote_->receive(packet); }

bool ControlPass::advance(nic::Caller caller) {
  if (remote_) remote_->deliver();
  if (pauses_.paused()) return false;
  if (!remote_) return gvt_.step(caller);
  const bool packed = remote_->take_outbox();
  const bool advanced = gvt_.step(caller);
  return remote_->flush() || packed || advanced;
}

bool ControlPass::advance_channel(int channel) {
  return rank_.others_are_awake() && !pauses_.paused() && side_channels_[static_cast<std::size_t>(channel) - 1].step();
}

bool ControlPass::hold_channels() {
  bool all = true;
  for (SideChannel& channel : side_channels_) all = channel.hold() && all;
  return all;
}

void ControlPass::contribute(RoundSummary& mine) {
  output_.contribute(mine, remote_ ? &*remote_ : nullptr);
  if (!output_.writer().failure().empty()) pauses_.request(kEndNow);
  if (const std::uint16_t noticed = remote_ ? remote_->take_noticed_requests() : 0) pauses_.request(noticed);
  mine.requests = pauses_.requests();
  mine.short_of_memory = memory_.is_short(rank_.budget.used()) ? 1 : 0;
  if (!remote_) return;
  if (remote_->has_unsent_events()) mine.still_sending = 1;
  // A worker that has paused reads no mail, and the pause must still drain.
  const bool withholds_credit = pauses_.running() && remote_->a_mailbox_is_full();
  remote_->withhold_credit(withholds_credit);
  side_channel_is_congested_ = false;
  for (SideChannel& channel : side_channels_) {
    if (last_round_) channel.in_flight().conclude(*last_round_);
    channel.in_flight().contribute(mine);
    if (channel.router().has_unsent_events()) mine.still_sending = 1;
    side_channel_is_congested_ = side_channel_is_congested_ || channel.router().congested();
    channel.router().withhold_credit(withholds_credit);
    channel.release();
  }
}

bool ControlPass::conclude(const RoundSummary& all, bool valid, GvtResult& result) {
  result.short_of_memory = all.short_of_memory;
  if (!side_channels_.empty()) last_round_ = all;
  result.congested = side_channel_is_congested_ || (remote_ && remote_->congested()) ? 1 : 0;
  // A pause must not wait for the sink, though it may have to wait for an event to end.
  result.output_backlog = pauses_.pause_is_near() ? 0 : all.output_backlog;
  output_.conclude_round(all, valid, result.gvt, gvt_.last_round_ns());
  return !pauses_.conclude_round(all, valid, result);
}

}  // namespace tw::engine
