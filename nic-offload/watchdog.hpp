// Interrupts an event that has run for long, so that liveness never depends on the preemption mode.
#pragma once

#include <cstdint>
#include <vector>

#include "nic-offload/port.hpp"

namespace tw::nic {

class Watchdog {
 public:
  void watch(Port& port) { watched_.push_back({&port}); }

  /// How soon a worker that was forced and has not left is forced again. Interrupts in closer succession would leave
  /// it no time to reach a safe point.
  static constexpr std::int64_t kRepeatNs = 50'000;

  /// Forces each worker that has been in one stretch of its dispatch loop for `patience_ns`, and again until it leaves,
  /// since an interrupt may find it at no safe point. Returns whether to look again within `kRepeatNs`.
  bool look(std::int64_t now_ns, std::int64_t patience_ns) {
    bool urgent = false;
    for (Watched& each : watched_) {
      const std::uint64_t heartbeat = each.port->heartbeat();
      if (heartbeat != each.heartbeat || heartbeat % 2 == 0) {
        each = {each.port, heartbeat, now_ns, now_ns};
      } else if (now_ns - each.since_ns >= patience_ns) {
        // One that stays out of reach, under a guard for instance, is not worth a core.
        const bool insisting = now_ns - each.since_ns < patience_ns + kInsistNs;
        urgent = urgent || insisting;
        if (now_ns < each.next_force_ns) continue;
        each.port->force();
        each.next_force_ns = now_ns + (insisting ? kRepeatNs : kLateRepeatNs);
      }
    }
    return urgent;
  }

 private:
  static constexpr std::int64_t kInsistNs = 200'000'000;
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
