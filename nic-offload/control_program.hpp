// The program of the simulated network card: one for each rank.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>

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
  /// How long an event may run before the watchdog parks it. Called outside a pass.
  [[nodiscard]] virtual std::int64_t watchdog_timeout_ns() const = 0;
};

class ControlProgram {
 public:
  /// `transport` is null where there is one rank.
  ControlProgram(Clock& clock, comm::Transport* transport, Host& host, int workers, const Escalation& escalation);

  Port& port(int worker) { return ports_[static_cast<std::size_t>(worker)]; }

  /// One pass: receive and peek, send, drive GVT, free the watch slots. Never waits: returns false at once if
  /// another thread is in a pass, and otherwise whether anything moved.
  bool step(Caller caller);

  /// Called by the host, within a pass, once it has put `message` in the worker's inbox. The message's first eight
  /// bytes are its timestamp.
  void peek(int worker, const void* message);

  /// Called by the progress thread alone. Runs the watchdog, and returns how long that thread may nap where it has no
  /// core of its own: briefly while the watchdog is interrupting a worker; longest if no other rank's message needs a
  /// timely peek, or a doorbell will announce it; and otherwise as `nap_length_ns` says.
  std::int64_t supervise();
  /// May be null.
  [[nodiscard]] comm::Doorbells* doorbells() const { return doorbells_; }

  [[nodiscard]] std::uint64_t peeks() const { return peeks_; }
  [[nodiscard]] std::uint64_t peek_hits() const { return peek_hits_; }

 private:
  Clock& clock_;
  comm::Transport* transport_;
  Host& host_;
  comm::Doorbells* doorbells_;
  std::deque<Port> ports_;

  Watchdog watchdog_;
  std::uint64_t armings_seen_ = 0;

  alignas(64) std::atomic<bool> in_pass_{false};
  std::uint64_t peeks_ = 0;
  std::uint64_t peek_hits_ = 0;
};

}  // namespace tw::nic
