// How much of a doomed event each step of the escalation saves. Time is virtual, so the figures are exact.
#include "tests/simulated/scenario.hpp"

namespace tw::simulated {
namespace {

using engine::Preempt;
using engine::Progress;
using Left = std::array<std::uint64_t, 3>;

class DoomedEvent : public Scenario {
 protected:
  static constexpr int kPieces = 100;
  static constexpr std::int64_t kPieceNs = 10'000;
  /// The straggler is sent during this piece.
  static constexpr int kDoomedAt = 12;

  /// LP 1 runs two events of kPieces pieces. The first shows the engine how long they take, and LP 0 dooms the second.
  /// Returns how many pieces were run in vain. All is over before the watchdog looks, or a progress thread's nap ends.
  int pieces_wasted(Preempt mode, bool polls) {
    int pieces = 0;
    const Script script{[](Context& ctx) {
                          ctx.schedule(ctx.self() == 0 ? 2 : 1, Tick{});
                          if (ctx.self() == 1) ctx.schedule(4, Tick{});
                        },
                        [&](Context& ctx) {
                          if (ctx.self() == 0) {
                            compute((kPieces + kDoomedAt) * kPieceNs - kPieceNs / 2);
                            return ctx.send(1, 1, Parcel{});
                          }
                          for (int piece = 0; piece < kPieces; ++piece) {
                            ++pieces;
                            compute(kPieceNs);
                            if (polls) ctx.poll();
                          }
                        }};
    settings_.preempt = mode;
    counts_ = run(2, script).counts;
    return pieces - 2 * kPieces;
  }

  /// At a poll, a tick and an IPI.
  [[nodiscard]] Left left() const { return {counts_.left_at_poll, counts_.left_at_tick, counts_.left_at_ipi}; }
  void use_two_ranks(Progress progress) {
    machine_.ranks = 2;
    settings_.threads = 1;
    settings_.progress = progress;
  }

  engine::EngineCounts counts_;
};

TEST_F(DoomedEvent, RunsToItsEndWithoutPreemption) {
  EXPECT_EQ(pieces_wasted(Preempt::off, true), kPieces);
  EXPECT_EQ(left(), (Left{0, 0, 0}));
}

TEST_F(DoomedEvent, IsLeftAtItsNextPoll) {
  EXPECT_NEAR(pieces_wasted(Preempt::poll, true), kDoomedAt, 1);
  EXPECT_EQ(left(), (Left{1, 0, 0}));
  EXPECT_EQ(pieces_wasted(Preempt::poll, false), kPieces);
}

TEST_F(DoomedEvent, IsLeftAtTheNextTickIfItNeverPolls) {
  const std::int64_t pieces_per_tick = machine_.costs.tick_period_ns / kPieceNs;
  EXPECT_LE(pieces_wasted(Preempt::tick, false), kDoomedAt + pieces_per_tick);
  EXPECT_EQ(left(), (Left{0, 1, 0}));
}

TEST_F(DoomedEvent, IsLeftAtOnceByAnIpi) {
  EXPECT_NEAR(pieces_wasted(Preempt::automatic, false), kDoomedAt, 1);
  EXPECT_EQ(left(), (Left{0, 0, 1}));
}

TEST_F(DoomedEvent, OnAnotherHostIsFoundByTheDedicatedThreadsPeek) {
  use_two_ranks(Progress::dedicated);
  EXPECT_NEAR(pieces_wasted(Preempt::poll, true), kDoomedAt, 2);
  EXPECT_EQ(counts_.peek_hits, 1U);
  EXPECT_EQ(left(), (Left{1, 0, 0}));
}

TEST_F(DoomedEvent, IsFoundByANappingThreadOnlyIfADoorbellWakesIt) {
  use_two_ranks(Progress::shared);
  EXPECT_EQ(pieces_wasted(Preempt::poll, true), kPieces);
  machine_.one_host = true;
  EXPECT_NEAR(pieces_wasted(Preempt::poll, true), kDoomedAt, 2);
  EXPECT_EQ(counts_.peek_hits, 1U);
}

}  // namespace
}  // namespace tw::simulated
