// Mattern's accounting of the packets between ranks.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "engine/gvt/round_summary.hpp"

namespace tw::engine {

/// A packet bears the colour of its sender when it was begun. A round counts the packets of the old colour, and
/// takes the least key of the newer ones. If the counts of all ranks balance, every old packet had arrived before
/// its receiver contributed, and the round is valid. If not, the same colour is counted again, so even a network
/// slower than a round lets GVT advance.
///
/// A rank changes colour as it contributes to the round that follows a valid one. That round then counts the colour
/// before last, whose packets have had a whole round to arrive; the last is covered by its least key.
class InFlight {
 public:
  /// Never 0.
  [[nodiscard]] std::uint64_t colour() const { return colour_; }

  void packet_sent() {
    ++balance_of(colour_);
    ++balance_;
  }
  void packet_received(std::uint64_t colour) {
    --balance_of(colour);
    --balance_;
  }
  void event_sent(const Key& key) {
    if (key.time <= current_.event.time) lower(current_.event, key);
  }
  void output_sent(const Key& key) { lower(current_.output, key); }

  /// Adds these packets to the rank's contribution. A packet may grow after its colour has passed: a round that counts
  /// that colour waits for it, and any earlier one has the least key of what was added.
  void contribute(RoundSummary& summary) {
    if (std::exchange(last_was_valid_, false)) {
      ++colour_;
      last_ = std::exchange(current_, {});
    }
    summary.balance += balance_;
    summary.old_balance += balance_of(colour_ - 2);
    for (const Least& least : {last_, current_}) {
      lower(summary.floor, least.event);
      summary.least_undelivered = std::min(summary.least_undelivered, least.event.time);
      lower(summary.output_floor, least.output);
    }
  }

  /// With the result of the round last contributed to. Returns whether it is valid.
  bool conclude(const RoundSummary& result) {
    last_was_valid_ = result.old_balance == 0;
    if (last_was_valid_) balance_of(colour_ - 2) = 0;
    return last_was_valid_;
  }

  /// On every rank, once nothing is in flight anywhere.
  void forget() {
    balances_ = {};
    last_ = current_ = {};
  }

 private:
  struct Least {
    Key event = kLastKey;
    Key output = kLastKey;
  };

  /// Four colours can be about: the one counted, the last, the current, and that of a rank one round ahead.
  std::int64_t& balance_of(std::uint64_t colour) { return balances_[colour % balances_.size()]; }

  std::uint64_t colour_ = 2;
  bool last_was_valid_ = true;
  std::array<std::int64_t, 4> balances_{};
  std::int64_t balance_ = 0;
  Least last_;
  Least current_;
};

}  // namespace tw::engine
