// The few shortest of many delays, from which a lookahead is guessed.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <tw/types.hpp>

namespace tw::engine {

/// Input: delays that have been seen. Output: a guess at the least that will ever be.
/// Law: that lies as far below the shortest as the eighth shortest lies above it. So a constant delay is guessed
/// exactly, and delays that crowd above a floor give nearly that floor. Delays that thin out towards 0 give 0.
class ShortestDelays {
 public:
  void add(Time delay) {
    if (delay >= admits_below()) return;
    count_ = std::min(count_ + 1, kKept);
    std::size_t place = count_ - 1;
    for (; place > 0 && delays_[place - 1] > delay; --place) delays_[place] = delays_[place - 1];
    delays_[place] = delay;
  }
  void merge(const ShortestDelays& more) {
    for (std::size_t i = 0; i < more.count_; ++i) add(more.delays_[i]);
  }

  /// No longer delay would change anything.
  [[nodiscard]] Time admits_below() const { return count_ == kKept ? delays_.back() : kNone; }
  // Both are infinite until there is a delay.
  [[nodiscard]] Time least() const { return count_ == 0 ? kNone : delays_.front(); }
  [[nodiscard]] Time lookahead() const {
    return count_ == 0 ? kNone : std::max(0.0, 2 * least() - delays_[count_ - 1]);
  }

 private:
  static constexpr std::size_t kKept = 8;
  static constexpr Time kNone = std::numeric_limits<Time>::infinity();

  std::array<Time, kKept> delays_{};
  std::size_t count_ = 0;
};

}  // namespace tw::engine
