// Merges one RoundSummary from every rank, round after round, without ever waiting.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "engine/gvt/round_summary.hpp"

namespace tw::engine {

struct Token {
  enum class Way : std::uint64_t { up, across, down };

  std::uint64_t round;
  Way way;
  RoundSummary summary;
};

/// The first eight ranks tell each other, so a small run needs one hop. The others hang below them in a tree, and
/// no rank ever has more than sixteen neighbours.
class Reduction {
 public:
  Reduction(int rank, int ranks)
      : rank_(rank),
        peers_(std::min(ranks, kRadix)),
        first_child_(kRadix * (rank + 1)),
        children_(std::clamp(ranks - first_child_, 0, kRadix)) {}

  /// Whether this rank has contributed to a round whose result it does not yet have.
  [[nodiscard]] bool waiting() const { return rounds_[round_ % 2].contributed; }

  void contribute(const RoundSummary& summary) {
    Round& round = rounds_[round_ % 2];
    round.below.merge(summary);
    round.contributed = true;
  }

  /// A token is of this round or the next. Returns false for any other.
  bool receive(const Token& token) {
    if (token.round - round_ > 1) return false;
    Round& round = rounds_[token.round % 2];
    (token.way == Token::Way::up ? round.below : round.all).merge(token.summary);
    ++(token.way == Token::Way::up ? round.heard_from_below : round.heard_from_others);
    return true;
  }

  /// Calls `send(rank, token)` for what is ready to go, and gives the round's result once.
  template <class Send>
  std::optional<RoundSummary> advance(Send send) {
    Round& round = rounds_[round_ % 2];
    if (!round.contributed || round.heard_from_below < children_) return std::nullopt;
    const bool on_top = rank_ < kRadix;
    if (!std::exchange(round.passed_on, true)) {
      if (!on_top) send(rank_ / kRadix - 1, Token{round_, Token::Way::up, round.below});
      for (int i = 1; on_top && i < peers_; ++i)
        send((rank_ + i) % peers_, Token{round_, Token::Way::across, round.below});
      if (on_top) round.all.merge(round.below);
    }
    if (round.heard_from_others < (on_top ? peers_ - 1 : 1)) return std::nullopt;

    const RoundSummary result = std::exchange(round, {}).all;
    for (int i = 0; i < children_; ++i) send(first_child_ + i, Token{round_, Token::Way::down, result});
    ++round_;
    return result;
  }

 private:
  static constexpr int kRadix = 8;

  struct Round {
    RoundSummary below;
    RoundSummary all;
    int heard_from_below = 0;
    int heard_from_others = 0;
    bool contributed = false;
    bool passed_on = false;
  };

  int rank_;
  int peers_;
  int first_child_;
  int children_;
  std::uint64_t round_ = 0;
  std::array<Round, 2> rounds_;
};

}  // namespace tw::engine
