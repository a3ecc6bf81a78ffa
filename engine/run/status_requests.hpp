// Turns the signals that ask for a line of status, on whichever ranks they arrive, into one line each.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

namespace tw::engine {

/// A request rides on a GVT round. A launcher passes one signal on to every rank, and the copies may fall in different
/// rounds. So a rank that has seen a line given for another's request takes its own next signal, if that comes soon,
/// for such a copy.
class StatusRequests {
 public:
  /// After a signal to this rank. Returns whether to ask for a line in the next round.
  bool asks(std::int64_t now_ns) {
    const std::optional<std::int64_t> answered_ns = std::exchange(answered_for_other_ns_, std::nullopt);
    asked_ = !answered_ns || now_ns - *answered_ns > kCopyDelayNs;
    return asked_;
  }
  /// After a round in which some rank asked.
  void note_answer(std::int64_t now_ns) {
    if (!std::exchange(asked_, false)) answered_for_other_ns_ = now_ns;
  }

 private:
  static constexpr std::int64_t kCopyDelayNs = 500'000'000;

  bool asked_ = false;
  std::optional<std::int64_t> answered_for_other_ns_;
};

}  // namespace tw::engine
