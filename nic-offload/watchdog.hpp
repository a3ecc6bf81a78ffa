// Interrupts an event that has run for long, so that liveness never depends on the preemption mode.
#pragma once

#include <cstdint>
#include <vector>

#include "nic-offload/port.hpp"

namespace tw::nic {

class Watchdog {
 public:
  void watch(Port& port) { watched_.push_back({&port}); }

  /// Forces each worker that has been in one stretch of its dispatch loop for `patience_ns`, and does so on every
  /// call until it leaves, since an interrupt may find it at no safe point. Returns whether it forced any.
  bool look(std::int64_t now_ns, std::int64_t patience_ns) {
    bool forced = false;
    for (Watched& each : watched_) {
      const std::uint64_t heartbeat = each.port->heartbeat();
      if (heartbeat != each.heartbeat || heartbeat % 2 == 0) {
        each.heartbeat = heartbeat;
        each.since_ns = now_ns;
      } else if (now_ns - each.since_ns >= patience_ns) {
        each.port->force();
        // One that stays out of reach, under a guard for instance, is not worth a core.
        forced = forced || now_ns - each.since_ns < patience_ns + kInsistNs;
      }
    }
    return forced;
  }

 private:
  static constexpr std::int64_t kInsistNs = 200'000'000;

  struct Watched {
    Port* port;
    std::uint64_t heartbeat = 0;
    std::int64_t since_ns = 0;
  };
  std::vector<Watched> watched_;
};

}  // namespace tw::nic
