#include "engine/run/window_policy.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tw::engine {
namespace {

/// A delay is the difference of two rounded times, so even a constant one varies a little.
constexpr double kShareOfLookahead = 15.0 / 16;
/// A pause waits for the end of the window, so that must come soon.
constexpr double kLongestWindowNs = 5e6;
constexpr double kFewestEventsPerWindow = 6;
/// The shortest window, as a share of the time.
constexpr double kInstant = 1e-9;
/// Logged events leave nothing to gain if this share of the running time is useful. A window only adds to waiting.
constexpr double kEfficient = 0.9;

// A period of measurement doubles from the first to the longest, and also waits for a number of events.
constexpr std::int64_t kFirstPeriodNs = 3'000'000;
constexpr std::int64_t kLongestPeriodNs = 100'000'000;
constexpr std::uint64_t kFewestEvents = 512;
/// New windows are judged after this time, and then each time that their age has doubled.
constexpr std::int64_t kFirstJudgementNs = 12'000'000;

/// Logged events are tried if windows hold the workers back for more than this share of their time.
constexpr double kMuchHeldBack = 0.4;
constexpr std::int64_t kFirstTrialGapNs = 50'000'000;
constexpr std::int64_t kLongestTrialGapNs = 60'000'000'000;
constexpr std::int64_t kTrialBackoff = 4;
/// Such a trial checkpoints every LP afresh, so trials are at least this many times the cost of a copy apart.
constexpr double kCopiesPerTrial = 100;

// Recovery points are `kWaitPerCopy` times their cost apart where that is allowed, and never under `kLeastWaitPerCopy`.
// Cheap ones are `kShareBetweenCopies` of the run so far apart, up to `kShortReplayNs`.
constexpr double kWaitPerCopy = 40;
constexpr double kLeastWaitPerCopy = 10;
constexpr double kShareBetweenCopies = 0.05;
/// Most runs never recover, so until one has, both gaps are this many times longer.
constexpr double kGapFactorUntilRecovery = 3;
/// A replay may always take this long, or this share of the run so far.
constexpr double kShortReplayNs = 1e9;
constexpr double kShareForReplay = 0.1;
/// With no other recovery point, the first waits only this many times its cost.
constexpr double kWaitForFirstCopy = 4;
/// Until a copy has been timed. Much of a small run's memory is reserved and not yet used.
constexpr double kGuessedCopyNsPerByte = 0.3;

constexpr double kMostLostShare = 0.08;
/// Logged events are timed while caches are cold, so they are taken to be this many times faster than measured.
constexpr double kColdFactor = 2;

}  // namespace

void WindowPolicy::begin(std::int64_t now_ns) {
  if (start_ns_ == 0) start_ns_ = now_ns;
  if (!recovered_) suspend(now_ns);
}

void WindowPolicy::close() {
  if (plan_.window > 0) log_events();
}

void WindowPolicy::suspend(std::int64_t now_ns) {
  recovered_ = false;
  forget_delays(now_ns);
  log_events();
  bare_rate_ = 0;
  next_trial_ns_ = not_before_ns_ = 0;
}

void WindowPolicy::forget_delays(std::int64_t now_ns) {
  delays_ = newer_delays_ = {};
  delays_since_ns_ = now_ns;
  knows_delays_ = wants_windows_ = false;
  mark_.reset();
}

void WindowPolicy::note_delays(std::int64_t now_ns, const ShortestDelays& delays) {
  if (now_ns - delays_since_ns_ > std::max(kLongestPeriodNs, delays_since_ns_ - start_ns_)) {
    delays_ = std::exchange(newer_delays_, {});
    delays_since_ns_ = now_ns;
  }
  newer_delays_.merge(delays);
  delays_.merge(delays);
  if (delays_.least() != kNever) lookahead_ = delays_.least();
}

bool WindowPolicy::measure(const Progress& progress) {
  if (!mark_) mark_ = progress;
  const std::int64_t elapsed_ns = progress.now_ns - mark_->now_ns;
  if (elapsed_ns < period_ns_ || progress.committed < mark_->committed + kFewestEvents || !std::isfinite(progress.gvt))
    return false;
  pace_ = {static_cast<double>(progress.committed - mark_->committed) / static_cast<double>(elapsed_ns),
           std::max(progress.gvt - mark_->gvt, 0.0) / static_cast<double>(elapsed_ns),
           static_cast<double>(progress.running.useful_ns - mark_->running.useful_ns) /
               static_cast<double>(progress.running.all_ns - mark_->running.all_ns + 1),
           progress.gvt};
  (plan_.window > 0 ? bare_rate_ : logged_rate_) = pace_.events;
  mark_ = progress;
  knows_delays_ = true;
  return true;
}

Time WindowPolicy::choose_window() const {
  Time window = kShareOfLookahead * delays_.lookahead();
  if (!knows_delays_) window = std::min(window, plan_.window);
  // A period that lay within one instant says only that instants hold many events, so a window need cover only one.
  if (pace_.time == 0) return std::min(window, plan_.window > 0 ? plan_.window : kInstant * std::max(pace_.gvt, 1.0));
  window = std::min(window, kLongestWindowNs * pace_.time);
  return window / pace_.time * pace_.events >= kFewestEventsPerWindow * workers_ ? window : 0;
}

double WindowPolicy::logged_ns(const Progress& progress) const {
  const double estimate = logged_rate_ > 0 ? static_cast<double>(progress.committed) / (kColdFactor * logged_rate_) : 0;
  return std::max(elapsed_ns(progress.now_ns), estimate);
}

double WindowPolicy::copy_ns(const Survey& survey) const {
  return copy_ns_per_byte_.value_or(kGuessedCopyNsPerByte) * static_cast<double>(survey.bytes);
}

bool WindowPolicy::may_try(const Progress& progress) const {
  return progress.now_ns >= not_before_ns_ && lost_ns_ <= kMostLostShare * logged_ns(progress) &&
         (progress.now_ns >= next_trial_ns_ || bare_rate_ > logged_rate_);
}

bool WindowPolicy::wants_pause(const Progress& progress, const ShortestDelays& delays, int workers) {
  workers_ = workers;
  note_delays(progress.now_ns, delays);
  if (script_.wants_pause) return script_.wants_pause();
  if (plan_.until != kNever) return false;
  if (plan_.window > 0) {
    if (!mark_) mark_ = progress;
    return delays.least() < plan_.window || progress.now_ns >= next_plan_ns_;
  }
  if (!wants_windows_ && measure(progress)) {
    period_ns_ = std::min(2 * period_ns_, kLongestPeriodNs);
    wants_windows_ = pace_.useful_share < kEfficient && may_try(progress) && choose_window() > 0;
  }
  return wants_windows_;
}

WindowPlan WindowPolicy::plan(const Progress& progress, const Survey& survey) {
  if (script_.plan) {
    recovered_ = false;
    plan_ = script_.plan();
    const bool is_backed = survey.has_copy || survey.may_restart;
    plan_.copies = plan_.window > 0 && survey.may_copy && (plan_.copies || !is_backed);
    return is_backed || plan_.copies ? plan_ : log_events();
  }
  if (recovered_ || plan_.until != kNever) return plan_replay(progress, survey);
  if (plan_.window > 0) {
    if (measure(progress) && should_try_logging(progress, survey)) return log_events();
  } else if (!wants_windows_) {
    return plan_;
  }
  const Time window = choose_window();
  return window > 0 ? plan_recovery_point(progress, survey, window) : log_events();
}

bool WindowPolicy::should_try_logging(const Progress& progress, const Survey& survey) {
  const bool first = !std::exchange(judged_, true);
  if (survey.held_ns <= kMuchHeldBack * survey.awake_ns && bare_rate_ >= logged_rate_) return false;
  const bool affordable = static_cast<double>(progress.now_ns - windows_since_ns_) > kCopiesPerTrial * copy_ns(survey);
  if (first ? bare_rate_ > logged_rate_ : progress.now_ns < next_trial_ns_ || !affordable) return false;
  trial_gap_ns_ = std::clamp(kTrialBackoff * trial_gap_ns_, kFirstTrialGapNs, kLongestTrialGapNs);
  next_trial_ns_ = progress.now_ns + trial_gap_ns_;
  return true;
}

// The window was good up to the time of the surprise, so the replay uses it that far. Logged events get past it.
WindowPlan WindowPolicy::plan_replay(const Progress& progress, const Survey& survey) {
  const bool begins = std::exchange(recovered_, false);
  plan_.copies = false;
  const bool goes_on = plan_.window > 0 && (begins || progress.gvt < plan_.until);
  return goes_on && (survey.has_copy || survey.may_restart) ? plan_ : log_events();
}

WindowPlan WindowPolicy::plan_recovery_point(const Progress& progress, const Survey& survey, Time window) {
  const std::int64_t now_ns = progress.now_ns;
  const double run_ns = elapsed_ns(now_ns);
  const double cost_ns = copy_ns(survey);
  const double longest_replay_ns = std::max({kShortReplayNs, kShareForReplay * run_ns, logged_ns(progress) - run_ns});
  const double factor = recoveries_ == 0 ? kGapFactorUntilRecovery : 1;
  const double gap_ns = std::min(
      longest_replay_ns,
      std::max(factor * kWaitPerCopy * cost_ns, std::min(factor * kShareBetweenCopies * run_ns, kShortReplayNs)));
  const bool may_copy = survey.may_copy && gap_ns >= kLeastWaitPerCopy * cost_ns;

  double replay_ns = kNever;
  if (survey.may_restart) replay_ns = run_ns - lost_ns_ + static_cast<double>(survey.construct_ns);
  if (survey.has_copy) replay_ns = static_cast<double>(now_ns - copied_ns_);
  const bool copies = may_copy && replay_ns >= gap_ns && run_ns >= kWaitForFirstCopy * cost_ns;
  if (!copies && replay_ns >= longest_replay_ns) {
    not_before_ns_ = 2 * now_ns - start_ns_;
    return log_events();
  }

  if (plan_.window == 0) {
    windows_since_ns_ = now_ns;
    judged_ = wants_windows_ = false;
    mark_.reset();
    period_ns_ = kFirstPeriodNs;
  }
  const double left_ns = (may_copy ? gap_ns : longest_replay_ns) - (copies ? 0 : replay_ns);
  const std::int64_t age_ns = std::max(kFirstJudgementNs, now_ns - windows_since_ns_);
  next_plan_ns_ = now_ns + std::clamp(static_cast<std::int64_t>(left_ns), kFirstPeriodNs, age_ns);
  return plan_ = {window, kNever, copies};
}

WindowPlan WindowPolicy::log_events() {
  wants_windows_ = false;
  mark_.reset();
  period_ns_ = kFirstPeriodNs;
  return plan_ = {};
}

void WindowPolicy::note_copy(bool succeeded, std::int64_t now_ns, std::int64_t cost_ns, std::uint64_t bytes) {
  copying_ns_ += cost_ns;
  if (!succeeded) {
    not_before_ns_ = 2 * now_ns - start_ns_;
    log_events();
    return;
  }
  copied_ns_ = now_ns;
  next_plan_ns_ += cost_ns;
  mark_.reset();
  copy_ns_per_byte_ = static_cast<double>(cost_ns) / static_cast<double>(bytes + 1);
}

void WindowPolicy::note_recovery(std::int64_t now_ns, Time gvt, bool from_copy) {
  ++recoveries_;
  lost_ns_ = from_copy ? lost_ns_ + static_cast<double>(now_ns - copied_ns_) : elapsed_ns(now_ns);
  copied_ns_ = now_ns;
  recovered_ = true;
  mark_.reset();
  // A replay that fails in its turn is made logged.
  plan_ = plan_.until == kNever ? WindowPlan{plan_.window, gvt} : WindowPlan{};
  if (script_.on_recovery) script_.on_recovery();
}

WindowFigures WindowPolicy::figures() const {
  return {lookahead_ != kNever ? std::optional{lookahead_} : std::nullopt, recoveries_, lost_ns_ * 1e-9,
          static_cast<double>(copying_ns_) * 1e-9};
}

}  // namespace tw::engine
