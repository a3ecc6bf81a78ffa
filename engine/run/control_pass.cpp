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
                         comm::Transport* transport, const nic::Escalation& escalation)
    : rank_(rank),
      pauses_(pauses),
      memory_(memory),
      output_(output),
      card_(rank.clock, transport, *this, rank.job.settings.threads, escalation),
      gvt_(rank, *this) {
  if (transport != nullptr) remote_.emplace(rank, *transport, card_, gvt_, output_.writer());
}

void ControlPass::resume(ExecutionMode mode, const std::optional<SafeTime>& safe_time) {
  mode_ = mode;
  pauses_.only_this_rank_has_paused() ? gvt_.resume() : gvt_.restart();
  pauses_.resume(safe_time);
}

std::int64_t ControlPass::watchdog_timeout_ns() const {
  const bool can_leave_events = speculates(mode_) || rank_.ending_now.load(std::memory_order_relaxed);
  if (!pauses_.running() && can_leave_events) return kPauseTimeoutNs;
  return mode_ == ExecutionMode::sequential ? kSequentialTimeoutNs : kTimeoutNs;
}

void ControlPass::receive(int /*rank*/, std::span<const std::byte> packet) { remote_->receive(packet); }

bool ControlPass::advance(nic::Caller caller) {
  if (pauses_.paused()) return false;
  if (!remote_) return gvt_.step(caller);
  remote_->deliver();
  const bool packed = remote_->take_outbox();
  const bool advanced = gvt_.step(caller);
  return remote_->flush() || packed || advanced;
}

void ControlPass::contribute(RoundSummary& mine) {
  output_.contribute(mine, remote_ ? &*remote_ : nullptr);
  if (!output_.writer().failure().empty()) pauses_.request(kEndNow);
  if (const std::uint16_t noticed = remote_ ? remote_->take_noticed_requests() : 0) pauses_.request(noticed);
  mine.requests = pauses_.requests();
  mine.short_of_memory = memory_.is_short(rank_.budget.used()) ? 1 : 0;
  if (!remote_) return;
  if (remote_->has_unsent_events()) mine.still_sending = 1;
  remote_->update_credit(pauses_.running());
}

bool ControlPass::conclude(const RoundSummary& all, bool valid, GvtResult& result) {
  result.short_of_memory = all.short_of_memory;
  result.congested = remote_ && remote_->congested() ? 1 : 0;
  // A pause must not wait for the sink, though it may have to wait for an event to end.
  result.output_backlog = pauses_.pause_is_near() ? 0 : all.output_backlog;
  output_.conclude_round(all, valid, result.gvt, gvt_.last_round_ns());
  return !pauses_.conclude_round(all, valid, result);
}

}  // namespace tw::engine
