// How far a worker may run ahead of GVT.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/queue/keys.hpp"

namespace tw::engine {

/// Steers one quantity, the lead: how many of its own events a worker may be ahead. The window is the virtual time
/// that so many take, which keeps it apt whatever the model's time scale; the count holds where timestamps are
/// equal. The lead shrinks while rollbacks cost too much, and grows while it is what holds the worker back.
///
/// Ties are ordered by sender, so in a model that moves in whole time steps each worker's share of a step lies wholly
/// above the share of the worker before it. They run at once only if the count covers a share, so ties can raise it.
class Optimism {
 public:
  /// A worker's running totals.
  struct Totals {
    std::int64_t now_ns = 0;
    std::int64_t held_back_ns = 0;
    /// Spent on restoring large states and coasting forward.
    std::int64_t recovery_ns = 0;
    std::uint64_t processed = 0;
    std::uint64_t undone = 0;
    std::uint64_t committed = 0;
    Time gvt = 0;
  };

  /// `shares_cores` says that work undone is taken from other workers, and not from idleness.
  Optimism(bool several_ranks, bool shares_cores);

  [[nodiscard]] Time window() const { return window_; }
  [[nodiscard]] std::size_t most_uncommitted() const {
    return static_cast<std::size_t>(leads_uncommitted_ * lead_) + 4;
  }
  /// Whether only the event at GVT may run. A wrong message and its anti-message can chase each other among the LPs
  /// for ever, each hop undone as the next is sent, and no window ends that; waiting for GVT does.
  [[nodiscard]] bool suspended() const { return suspended_; }
  /// That count has held back an event which has the same time as GVT.
  void note_held_tie() { held_tie_ = true; }
  /// How many short events to run between two looks at the mail.
  [[nodiscard]] int batch() const;
  /// The most time that timed events and checkpoints may take between two.
  [[nodiscard]] std::int64_t batch_ns(double event_ns) const;

  /// Once a pause has taken back all speculation.
  void pause(const Totals& totals);
  /// Nothing since the pause is measured.
  void resume(const Totals& totals);
  void adapt(const Totals& totals, double event_ns);
  void relieve_memory();

 private:
  void measure(const Totals& totals);

  double lead_;
  bool several_ranks_;
  bool shares_cores_;
  double leads_uncommitted_;
  bool held_tie_ = false;
  bool suspended_ = false;
  double usual_waste_ = 0;
  Time time_per_event_ = kNever;
  Time window_ = kNever;
  /// The totals last seen, and what they have gained in the period of measurement.
  Totals last_;
  Totals period_;
  bool adapted_since_pause_ = false;
};

}  // namespace tw::engine
