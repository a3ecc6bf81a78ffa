// Holds a rank's first network failure until that rank may report it.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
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

/// Many ranks notice one failure, and the user should read one message. So every rank forwards its failure to the
/// reporting ranks, 0 and 1. Rank 0 reports at once and aborts the job. Rank 1 reports only if it is still alive after
/// kReportDelayTicks, and the others only after twice as long.
///
/// Any thread may record a failure or ask for it. Only the heartbeat ticks.
class FailureLatch {
 public:
  static constexpr int kReportingRanks = 2;
  /// A launcher takes up to two seconds to end the ranks of an aborted job.
  static constexpr int kReportDelayTicks = 4 * kTicksPerSecond;

  explicit FailureLatch(int rank) : ticks_until_report_(std::min(rank, kReportingRanks) * kReportDelayTicks) {}

  void record(std::string message, std::optional<int> lost_rank = std::nullopt) {
    const std::lock_guard guard(recording_);
    if (failed()) return;
    message_ = std::move(message);
    lost_rank_ = lost_rank;
    failed_ = true;
  }
  void tick() {
    if (failed() && ticks_until_report_ > 0) --ticks_until_report_;
  }
  void throw_if_due() const {
    if (failed() && ticks_until_report_ == 0) throw NetworkError(message_);
  }

  [[nodiscard]] bool failed() const { return failed_; }
  // Only once it has failed, after which neither changes.
  [[nodiscard]] const std::string& message() const { return message_; }
  [[nodiscard]] std::optional<int> lost_rank() const { return lost_rank_; }

 private:
  std::mutex recording_;
  std::atomic<bool> failed_{false};
  std::string message_;
  std::optional<int> lost_rank_;
  std::atomic<int> ticks_until_report_;
};

}  // namespace tw::comm
