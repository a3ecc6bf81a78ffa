// Decides when events run bare within a safe window, and when a recovery point is taken.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "engine/job/profile.hpp"
#include "engine/lp/shortest_delays.hpp"
#include "engine/queue/keys.hpp"

namespace tw::engine {

/// How events run until the next pause.
struct WindowPlan {
  /// The delay that no message between workers is expected to fall below. 0 if events are logged.
  Time window = 0;
  /// No bare event runs at or after this time.
  Time until = kNever;
  /// Whether to take a recovery point first.
  bool copies = false;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(window, until, copies);
  }
};

/// Input: the delays of messages between workers, the pace of the run, and what recovery points and recoveries cost.
/// Output: when to pause, and a WindowPlan in each pause.
/// Law: the lookahead is guessed from the delays in about the last half of the run, or since LPs moved. The window is a
/// little less, and no more than the run gets through in `kLongestWindowNs`. It is used if it holds
/// `kFewestEventsPerWindow` for each worker, and logged events leave something to gain. While it holds workers back
/// much, or seems slower, logged events are tried, ever less often, and the faster way is kept.
///
/// Recovery points are spaced to cost a few percent of the run, and to lose as little at a recovery. Where none is
/// affordable, the start of the run serves while a replay would take under a second, a small share of the run, or less
/// than windows have saved. Events stay logged while recoveries have lost more than `kMostLostShare` of the run.
///
/// It lasts for the whole run, and is used by rank 0's progress thread alone.
class WindowPolicy {
 public:
  /// How far the run has come.
  struct Progress {
    std::int64_t now_ns = 0;
    Time gvt = 0;
    std::uint64_t committed = 0;
    RunningTime running = {};
  };
  /// What a pause finds over all ranks.
  struct Survey {
    /// Sums over the workers, since the last survey: their time awake, and held back.
    double awake_ns = 0;
    double held_ns = 0;
    /// The most that any rank would copy, and whether each can.
    std::uint64_t bytes = 0;
    bool may_copy = true;
    bool has_copy = false;
    /// Whether the start of the run can serve as a recovery point, and what its constructors take.
    bool may_restart = false;
    std::int64_t construct_ns = 0;
  };
  /// For tests: each that is set takes the place of the policy's own choice, or is told.
  struct Script {
    std::function<bool()> wants_pause;
    std::function<WindowPlan()> plan;
    std::function<void()> on_recovery;
  };

  /// Before the first event under each placement.
  void begin(std::int64_t now_ns);
  /// In place of `plan`, where no window can be used until the next pause.
  void close();
  /// The same, and what has been measured is forgotten.
  void suspend(std::int64_t now_ns);
  void note_delays(std::int64_t now_ns, const ShortestDelays& delays);
  /// After LPs have moved, which may have cut shorter edges or spared the shortest.
  void forget_delays(std::int64_t now_ns);

  /// From time to time while the workers run. `delays` are of the messages between workers since the last call.
  bool wants_pause(const Progress& progress, const ShortestDelays& delays, int workers);

  // In a pause.

  WindowPlan plan(const Progress& progress, const Survey& survey);
  /// After a plan that `copies`. If the copy failed, events are logged.
  void note_copy(bool succeeded, std::int64_t now_ns, std::int64_t cost_ns, std::uint64_t bytes);
  /// Before the run returns to its recovery point. Every event below `gvt` was right.
  void note_recovery(std::int64_t now_ns, Time gvt, bool from_copy);

  [[nodiscard]] WindowFigures figures() const;
  void follow(Script script) { script_ = std::move(script); }

 private:
  /// Events and virtual time for each nanosecond.
  struct Pace {
    double events = 0;
    double time = 0;
    /// Of the workers' running time.
    double useful_share = 0;
    /// At the end of the period.
    Time gvt = 0;
  };

  /// Returns whether a period has ended, and `pace_` is new.
  bool measure(const Progress& progress);
  /// 0 if it would hold too few events.
  [[nodiscard]] Time choose_window() const;
  [[nodiscard]] bool may_try(const Progress& progress) const;
  [[nodiscard]] bool should_try_logging(const Progress& progress, const Survey& survey);
  WindowPlan plan_replay(const Progress& progress, const Survey& survey);
  WindowPlan plan_recovery_point(const Progress& progress, const Survey& survey, Time window);
  WindowPlan log_events();
  [[nodiscard]] double elapsed_ns(std::int64_t now_ns) const { return static_cast<double>(now_ns - start_ns_); }
  /// At least what the run so far would have taken with every event logged.
  [[nodiscard]] double logged_ns(const Progress& progress) const;
  [[nodiscard]] double copy_ns(const Survey& survey) const;

  Script script_;
  std::int64_t start_ns_ = 0;
  int workers_ = 1;
  WindowPlan plan_;
  bool wants_windows_ = false;
  /// Set from a recovery until the next plan.
  bool recovered_ = false;

  /// Those since `delays_since_ns_`, and those with the stretch before that.
  ShortestDelays newer_delays_;
  ShortestDelays delays_;
  std::int64_t delays_since_ns_ = 0;
  /// Whether a whole period has been measured since they were forgotten.
  bool knows_delays_ = false;
  Time lookahead_ = kNever;

  /// Where the present period of measurement began.
  std::optional<Progress> mark_;
  std::int64_t period_ns_ = 0;
  Pace pace_;
  /// Events a nanosecond in the last period of each kind.
  double logged_rate_ = 0;
  double bare_rate_ = 0;
  bool judged_ = false;
  std::int64_t windows_since_ns_ = 0;
  std::int64_t next_plan_ns_ = 0;
  std::int64_t next_trial_ns_ = 0;
  std::int64_t trial_gap_ns_ = 0;
  /// Windows were found to be unaffordable, and are not considered again before this.
  std::int64_t not_before_ns_ = 0;

  std::int64_t copied_ns_ = 0;
  std::optional<double> copy_ns_per_byte_;
  std::int64_t copying_ns_ = 0;
  std::uint64_t recoveries_ = 0;
  double lost_ns_ = 0;
};

}  // namespace tw::engine
