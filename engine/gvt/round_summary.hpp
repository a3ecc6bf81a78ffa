// What a GVT round learns of one rank, or of several together.
#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/job/profile.hpp"
#include "engine/queue/keys.hpp"

namespace tw::engine {

struct RoundSummary {
  Key floor = kLastKey;
  Key halt = kLastKey;
  Key output_floor = kLastKey;
  Time horizon = kNever;
  /// No event that is on its way between ranks is before this.
  Time least_undelivered = kNever;
  /// Of the messages between workers since the last round.
  Time least_delay = kNever;
  /// Packets sent less packets received: of the colour being counted, and of all.
  std::int64_t old_balance = 0;
  std::int64_t balance = 0;
  std::uint64_t committed = 0;
  std::uint64_t processed = 0;
  RunningTime running = {};
  /// A set of reasons to pause.
  std::uint16_t requests = 0;
  std::uint16_t short_of_memory = 0;
  std::uint8_t output_backlog = 0;
  std::uint8_t wants_status = 0;
  /// During a pause: more may yet be sent.
  std::uint16_t still_sending = 0;

  void merge(const RoundSummary& other) {
    lower(floor, other.floor);
    lower(halt, other.halt);
    lower(output_floor, other.output_floor);
    horizon = std::min(horizon, other.horizon);
    least_undelivered = std::min(least_undelivered, other.least_undelivered);
    least_delay = std::min(least_delay, other.least_delay);
    old_balance += other.old_balance;
    balance += other.balance;
    committed += other.committed;
    processed += other.processed;
    running.add(other.running);
    requests |= other.requests;
    short_of_memory |= other.short_of_memory;
    output_backlog |= other.output_backlog;
    wants_status |= other.wants_status;
    still_sending |= other.still_sending;
  }
};

}  // namespace tw::engine
