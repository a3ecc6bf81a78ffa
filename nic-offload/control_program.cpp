#include "nic-offload/control_program.hpp"

#include <algorithm>
#include <utility>

#include "comm/wire.hpp"
#include "nic-offload/nap_length.hpp"

namespace tw::nic {

ControlProgram::ControlProgram(Clock& clock, comm::Transport* transport, Host& host, int workers,
                               const Escalation& escalation, int channels)
    : clock_(clock),
      transport_(transport),
      host_(host),
      doorbells_(escalation.doorbells),
      peek_counts_(static_cast<std::size_t>(channels)) {
  for (int i = 0; i < workers; ++i) watchdog_.watch(ports_.emplace_back(clock, escalation, transport != nullptr));
}

bool ControlProgram::step(Caller caller) {
  bool moved = pass(caller);
  for (int channel = 1; caller == Caller::progress_thread && channel < std::ssize(peek_counts_); ++channel)
    moved = step_channel(channel) || moved;
  return moved;
}

bool ControlProgram::pass(Caller caller) {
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

void ControlProgram::peek(int worker, const void* message, int channel) {
  PeekCounts& counts = peek_counts_[static_cast<std::size_t>(channel)];
  ++counts.peeks;
  if (port(worker).peek(comm::timestamp_of(message))) ++counts.hits;
}

void ControlProgram::force_all() {
  for (Port& each : ports_) each.force();
}

std::uint64_t ControlProgram::sum(std::uint64_t PeekCounts::*count) const {
  std::uint64_t all = 0;
  for (const PeekCounts& each : peek_counts_) all += each.*count;
  return all;
}

std::int64_t ControlProgram::supervise() {
  if (watchdog_.look(clock_.now_ns(), host_.watchdog_timeout_ns())) return Watchdog::kRepeatNs;
  if (transport_ == nullptr || (doorbells_ != nullptr && doorbells_->reach_all())) return kLongestNapNs;

  std::uint64_t armings = 0;
  std::int64_t longest_ns = 0;
  bool armed = false;
  for (const Port& each : ports_) {
    armings += each.armings();
    armed = armed || each.armings() % 2 == 1;
    longest_ns = std::max(longest_ns, each.expected_ns());
  }
  if (std::exchange(armings_seen_, armings) == armings && !armed) return kLongestNapNs;
  return nap_length_ns(longest_ns);
}

}  // namespace tw::nic
