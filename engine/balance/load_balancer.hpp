// Plans which worker runs which groups of LPs, and how many workers run at all.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace tw::engine {

/// Worker `w` runs the groups from element `w` up to element `w + 1`. Blocks of neighbours keep most messages local.
using Boundaries = std::vector<std::uint32_t>;

/// The blocks, at most `workers` and none empty, whose heaviest is lightest.
Boundaries balanced_blocks(std::span<const std::uint64_t> work, int workers);
Boundaries even_blocks(std::uint32_t groups, int workers);

/// Input: each group's committed work, and the rank's committed events, over periods of 6 to 250 ms.
/// Output: new blocks, or nothing.
/// Law: groups move if other blocks would have made the busiest worker `kWorthMoving` times lighter in two periods
/// running, and would by now have saved `kPausesSaved` pauses. Whether fewer or more workers are faster cannot be
/// predicted, so it is tried for a period or two, and kept if the rate of events rises by `kWorthKeeping`. Each move in
/// quick succession, and each trial that fails, makes the next wait longer.
class LoadBalancer {
 public:
  struct Observation {
    std::int64_t now_ns;
    std::uint64_t committed;
    /// Each group's committed work so far.
    std::vector<std::uint64_t> work_ns;
    /// About what it would cost to move LPs now.
    std::int64_t pause_ns;
  };

  explicit LoadBalancer(int workers) : workers_(workers) {}

  /// After every pause.
  void restart(Observation observation);
  [[nodiscard]] bool due(std::int64_t now_ns, std::uint64_t committed) const;
  /// When `due`. The caller must adopt what this returns.
  std::optional<Boundaries> consider(Observation observation, const Boundaries& current);
  /// Whether the next period judges a change in the number of workers.
  [[nodiscard]] bool on_trial() const { return trial_.has_value(); }
  /// Where the samples show no parallelism, more workers are tried far less often.
  void expect_parallelism(bool expected) { expects_parallelism_ = expected; }
  /// After the groups have been put in another order.
  void forget_work() {
    recent_work_ns_.clear();
    recent_elapsed_ns_ = 0;
    candidate_.reset();
    idle_ns_ = 0;
  }

 private:
  struct Trial {
    Boundaries before;
    double rate_before;
    /// The first period with more workers pays for cold caches and first checkpoints, and is not judged.
    bool warming_up;
  };
  struct Period {
    std::vector<std::uint64_t> work_ns;
    double total_work_ns;
    double elapsed_ns;
    double committed;
  };

  std::optional<Boundaries> end_trial(const Period& period);
  std::optional<Boundaries> even_out(const Period& period, const Boundaries& current);
  std::optional<Boundaries> begin_trial(const Period& period, const Boundaries& current);

  int workers_;
  /// The last, with which the present period began.
  Observation then_{};
  std::int64_t start_ns_ = -1;
  std::int64_t period_ns_ = 0;
  /// Fading sums over the last few periods. Plans come from these, since one period is mostly chance.
  std::vector<std::uint64_t> recent_work_ns_;
  double recent_elapsed_ns_ = 0;

  /// A plan from the last period; it is adopted only if it would have paid in the next one too.
  std::optional<Boundaries> candidate_;
  std::int64_t last_move_ns_ = 0;
  std::int64_t move_gap_ns_ = 0;

  std::optional<Trial> trial_;
  std::int64_t last_trial_ns_ = 0;
  std::int64_t trial_gap_ns_ = 0;
  double event_ns_at_trial_ = 0;
  /// The periods in a row in which most workers had too little to do.
  double idle_ns_ = 0;
  bool expects_parallelism_ = true;
};

}  // namespace tw::engine
