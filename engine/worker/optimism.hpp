// How far a worker may run ahead of GVT.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/queue/keys.hpp"

namespace tw::engine {

/// Input: a worker's running totals, which are measured over periods of a few hundred events or more.
/// Output: the lead, which is how many of its own events the worker may be ahead of GVT. It gives a window, the virtual
/// time that so many events take, and a count of uncommitted events, which holds where timestamps are equal.
/// Law: the lead is multiplied after each period. It shrinks if more work was wasted than is allowed, and grows if
/// waste is low and a longer lead would be of use. The waste allowed rises with the length of events, and with the
/// share of the time that the worker is held back.
///
/// Ties are ordered by sender, so in a model that moves in whole time steps each worker's share of a step lies wholly
/// above the share of the worker before it. They run at once only if the count covers a share. So the count alone
/// doubles while it holds ties back and little is wasted.
class Optimism {
 public:
  /// A worker's running totals.
  struct Totals {
    std::int64_t now_ns = 0;
    std::int64_t held_back_ns = 0;
    /// Spent on restoring large states and coasting forward.
    std::int64_t coasting_ns = 0;
    std::uint64_t processed = 0;
    std::uint64_t undone = 0;
    std::uint64_t committed = 0;
    Time gvt = 0;
  };

  /// `shares_cores` says that work undone is taken from other workers, and not from idleness.
  Optimism(bool several_ranks, bool shares_cores);

  [[nodiscard]] Time window() const { return window_; }
  [[nodiscard]] std::size_t most_uncommitted() const;
  /// Whether only the event at GVT may run. A wrong message and its anti-message can chase each other among the LPs
  /// for ever, each hop undone as the next is sent, and no window ends that; waiting for GVT does.
  [[nodiscard]] bool suspended() const { return suspended_; }
  /// Notes that the count has held back an event which has the same time as GVT.
  void note_held_tie() { held_tie_ = true; }
  /// How many short events to run between two looks at the mail.
  [[nodiscard]] int batch() const;
  /// The most time that timed events and checkpoints may take in one batch.
  [[nodiscard]] std::int64_t batch_ns(double event_ns) const;

  /// Once a pause has taken back all speculation.
  void pause(const Totals& totals);
  /// Nothing since the pause is measured.
  void resume(const Totals& totals);
  void adapt(const Totals& totals, double event_ns);
  void halve_lead();

 private:
  void measure(const Totals& totals);
  void adapt_lead(double waste, double waiting, double event_ns);
  void measure_time_per_event();

  double lead_;
  bool several_ranks_;
  bool shares_cores_;
  double leads_uncommitted_;
  bool held_tie_ = false;
  bool suspended_ = false;
  double mean_waste_ = 0;
  Time time_per_event_ = kNever;
  Time window_ = kNever;
  /// The totals last seen, and what they have gained in the period of measurement.
  Totals last_;
  Totals period_;
  bool adapted_since_pause_ = false;
};

}  // namespace tw::engine
