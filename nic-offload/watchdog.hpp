// Interrupts an event that has run for long, so that liveness never depends on the preemption mode.
#pragma once

#include <cstdint>
#include <vector>

#include "nic-offload/port.hpp"

namespace tw::nic {

/// Input: the time, a limit (`watchdog_timeout_ns`), and each port's heartbeat.
/// Output: interrupts, through Port::force, and whether to look again within kRepeatNs.
/// Law: a worker that has been in one stretch of its dispatch loop for the limit is interrupted. An interrupt may find
/// it at no safe point, so it is repeated until the worker leaves: every kRepeatNs for the first kFastRepeatsForNs, and
/// then every kLateRepeatNs.
class Watchdog {
 public:
  void watch(Port& port) { watched_.push_back({&port}); }

  /// Interrupts in closer succession would leave the worker no time to reach a safe point.
  static constexpr std::int64_t kRepeatNs = 50'000;

  bool look(std::int64_t now_ns, std::int64_t watchdog_timeout_ns) {
    bool urgent = false;
    for (Watched& each : watched_) {
      const std::uint64_t heartbeat = each.port->heartbeat();
      if (heartbeat != each.heartbeat || heartbeat % 2 == 0) {
        each = {each.port, heartbeat, now_ns, now_ns};
      } else if (now_ns - each.since_ns >= watchdog_timeout_ns) {
        // Fast repeats keep a core busy, which is wasted on an event that stays under a guard.
        const bool fast = now_ns - each.since_ns < watchdog_timeout_ns + kFastRepeatsForNs;
        urgent = urgent || fast;
        if (now_ns < each.next_force_ns) continue;
        each.port->force();
        each.next_force_ns = now_ns + (fast ? kRepeatNs : kLateRepeatNs);
      }
    }
    return urgent;
  }

 private:
  static constexpr std::int64_t kFastRepeatsForNs = 200'000'000;
  static constexpr std::int64_t kLateRepeatNs = 4'000'000;

  struct Watched {
    Port* port;
    std::uint64_t heartbeat = 0;
    std::int64_t since_ns = 0;
    std::int64_t next_force_ns = 0;
  };
  std::vector<Watched> watched_;
};

}  // namespace tw::nic
