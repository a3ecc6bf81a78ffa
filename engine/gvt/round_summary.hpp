// What a GVT round learns of one rank, or of several together.
#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/queue/keys.hpp"

namespace tw::engine {

/// Reasons to pause, other than the run's own end.
enum Request : std::uint32_t {
  /// SIGINT or SIGTERM, or output that cannot be written.
  kEndNow = 1,
  /// SIGUSR1.
  kSaveAndEnd = 2,
  /// A rank is over its memory limit.
  kReclaim = 4,
  // Each of these waits until GVT has advanced since the last pause, so that pauses cannot stop all progress.
  kSave = 8,
  kShareLoad = 16,
  kSpeculateAgain = 32,
};

struct RoundSummary {
  Key floor = kLastKey;
  Key halt = kLastKey;
  Key output_floor = kLastKey;
  Time horizon = kNever;
  /// Packets sent less packets received: of the colour being counted, and of all.
  std::int64_t old_balance = 0;
  std::int64_t balance = 0;
  std::uint64_t committed = 0;
  std::uint64_t processed = 0;
  std::uint32_t requests = 0;
  std::uint16_t short_of_memory = 0;
  /// During a pause: more may yet be sent.
  std::uint16_t still_sending = 0;

  void merge(const RoundSummary& other) {
    lower(floor, other.floor);
    lower(halt, other.halt);
    lower(output_floor, other.output_floor);
    horizon = std::min(horizon, other.horizon);
    old_balance += other.old_balance;
    balance += other.balance;
    committed += other.committed;
    processed += other.processed;
    requests |= other.requests;
    short_of_memory |= other.short_of_memory;
    still_sending |= other.still_sending;
  }
};

}  // namespace tw::engine
