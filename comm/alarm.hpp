// A rank's first network failure, and when it is that rank's turn to say so.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <utility>

#include "comm/transport.hpp"

namespace tw::comm {

/// Liveness counts ticks rather than reading a clock, so the time that a whole job spends suspended does not count.
inline constexpr std::chrono::milliseconds kTickPeriod{250};
inline constexpr int kTicksPerSecond = 4;
/// A library takes one step in a call, and needs several to set up a connection or to reach a ping behind other frames.
inline constexpr int kPollsPerTick = 16;

/// Many ranks notice one failure, and the user should read one message. So all tell ranks 0 and 1. Rank 0 speaks
/// at once and aborts the job; rank 1 speaks only if it is still alive after a while, and the rest later still.
class Alarm {
 public:
  static constexpr int kSpeakers = 2;
  /// A launcher takes up to two seconds to end the ranks of an aborted job.
  static constexpr int kTurnTicks = 4 * kTicksPerSecond;

  explicit Alarm(int rank) : ticks_to_turn_(std::min(rank, kSpeakers) * kTurnTicks) {}

  void raise(std::string message, std::optional<int> lost_rank = std::nullopt) {
    if (raised()) return;
    message_ = std::move(message);
    lost_rank_ = lost_rank;
  }
  void tick() {
    if (raised() && ticks_to_turn_ > 0) --ticks_to_turn_;
  }
  void throw_if_due() const {
    if (raised() && ticks_to_turn_ == 0) throw NetworkError(message_);
  }

  [[nodiscard]] bool raised() const { return !message_.empty(); }
  [[nodiscard]] const std::string& message() const { return message_; }
  [[nodiscard]] std::optional<int> lost_rank() const { return lost_rank_; }

 private:
  std::string message_;
  std::optional<int> lost_rank_;
  int ticks_to_turn_;
};

}  // namespace tw::comm
