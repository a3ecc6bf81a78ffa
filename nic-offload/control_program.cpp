#include "nic-offload/control_program.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "comm/wire.hpp"

namespace tw::nic {
namespace {

/// While workers take turns between short events, waking up only costs them time.
constexpr std::int64_t kLongNapNs = 4'000'000;
constexpr std::int64_t kShortNapNs = 50'000;
/// What one waking takes from the worker whose core it borrows.
constexpr double kWakeCostNs = 12'000;
/// About the share of an event that a timely peek saves.
constexpr double kGainFromPeeking = 0.15;

}  // namespace

ControlProgram::ControlProgram(Clock& clock, comm::Transport* transport, Host& host, int workers,
                               const Escalation& escalation)
    : clock_(clock), transport_(transport), host_(host), doorbells_(escalation.doorbells) {
  for (int i = 0; i < workers; ++i) watchdog_.watch(ports_.emplace_back(clock, escalation, transport != nullptr));
}

bool ControlProgram::step(Caller caller) {
  // Acquire and release hand the pass's state from thread to thread.
  if (in_pass_.load(std::memory_order_relaxed) || in_pass_.exchange(true, std::memory_order_acquire)) return false;
  // An exception leaves the lock held, which keeps other threads off a transport that has failed.
  bool moved = transport_ != nullptr && transport_->poll(host_) != 0;
  moved = host_.advance(caller) || moved;
  if (transport_ != nullptr) {
    for (Port& each : ports_) each.end_pass();
  }
  in_pass_.store(false, std::memory_order_release);
  return moved;
}

void ControlProgram::peek(int worker, const void* message) {
  ++peeks_;
  if (port(worker).peek(comm::timestamp_of(message))) ++peek_hits_;
}

std::int64_t ControlProgram::supervise() {
  if (watchdog_.look(clock_.now_ns(), host_.patience_ns())) return Watchdog::kRepeatNs;
  if (transport_ == nullptr || (doorbells_ != nullptr && doorbells_->reach_all())) return kLongNapNs;

  std::uint64_t armings = 0;
  std::int64_t longest_ns = 0;
  bool armed = false;
  for (const Port& each : ports_) {
    armings += each.armings();
    armed = armed || each.armings() % 2 == 1;
    longest_ns = std::max(longest_ns, each.expected_ns());
  }
  if (std::exchange(armings_seen_, armings) == armings && !armed) return kLongNapNs;

  // Napping for p costs kWakeCost / p of a core, and a message waits p / 2 of an event's length; this p balances
  // the two. Events so short that the nap would outlast most of one are left to the workers' own turns.
  const auto event_ns = static_cast<double>(longest_ns);
  const double nap_ns = std::sqrt(2 * kWakeCostNs * event_ns / kGainFromPeeking);
  if (nap_ns > event_ns) return kLongNapNs;
  return std::clamp(static_cast<std::int64_t>(nap_ns), kShortNapNs, kLongNapNs);
}

}  // namespace tw::nic
