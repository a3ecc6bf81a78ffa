// The program of the simulated network card: one for each rank.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "comm/transport.hpp"
#include "nic-offload/clock.hpp"
#include "nic-offload/port.hpp"
#include "nic-offload/watchdog.hpp"

namespace tw::nic {

/// Who is running a pass.
enum class Caller { progress_thread, worker };

/// What the control program needs of the engine. Called only within a pass, so by one thread at a time.
class Host : public comm::Transport::Receiver {
 public:
  /// Takes what the workers have sent to other ranks, advances GVT, and transmits. Returns whether anything moved.
  virtual bool advance(Caller caller) = 0;
  /// From any thread, and outside a pass: the same for the events of one of the further channels.
  virtual bool advance_channel(int /*channel*/) { return false; }
  /// How long an event may run before the watchdog parks it. Called outside a pass.
  [[nodiscard]] virtual std::int64_t watchdog_timeout_ns() const = 0;
};

class ControlProgram {
 public:
  /// `transport` is that of channel 0, and null where there is one rank.
  ControlProgram(Clock& clock, comm::Transport* transport, Host& host, int workers, const Escalation& escalation,
                 int channels = 1);

  Port& port(int worker) { return ports_[static_cast<std::size_t>(worker)]; }

  /// One pass: receive and peek, send, drive GVT, free the watch slots. Never waits: returns false at once if
  /// another thread is in a pass, and otherwise whether anything moved. The progress thread then also passes over the
  /// further channels.
  bool step(Caller caller);
  /// By a worker that uses one of those.
  bool step_channel(int channel) { return host_.advance_channel(channel); }

  /// Called by the host, within a pass of `channel`, once it has put `message` in the worker's inbox. The message's
  /// first eight bytes are its timestamp.
  void peek(int worker, const void* message, int channel = 0);
  /// Has every running event parked.
  void force_all();

  /// Called by the progress thread alone. Runs the watchdog, and returns how long that thread may nap where it has no
  /// core of its own: briefly while the watchdog is interrupting a worker; longest if no other rank's message needs a
  /// timely peek, or a doorbell will announce it; and otherwise as `nap_length_ns` says.
  std::int64_t supervise();
  /// May be null.
  [[nodiscard]] comm::Doorbells* doorbells() const { return doorbells_; }

  [[nodiscard]] std::uint64_t peeks() const { return sum(&PeekCounts::peeks); }
  [[nodiscard]] std::uint64_t peek_hits() const { return sum(&PeekCounts::hits); }

 private:
  struct alignas(64) PeekCounts {
    std::uint64_t peeks = 0;
    std::uint64_t hits = 0;
  };

  bool pass(Caller caller);
  [[nodiscard]] std::uint64_t sum(std::uint64_t PeekCounts::*count) const;

  Clock& clock_;
  comm::Transport* transport_;
  Host& host_;
  comm::Doorbells* doorbells_;
  std::deque<Port> ports_;
  /// By channel.
  std::vector<PeekCounts> peek_counts_;

  alignas(64) Watchdog watchdog_;
  std::uint64_t armings_seen_ = 0;

  alignas(64) std::atomic<bool> in_pass_{false};
};

}  // namespace tw::nic
