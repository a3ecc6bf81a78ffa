#include "engine/worker/throttle.hpp"

#include <algorithm>
#include <cmath>

namespace tw::engine {
namespace {

/// A sequential worker has no mail, and ends a batch only to hand over text and to see a pause.
constexpr int kSequentialBatchEvents = 4096;
constexpr std::int64_t kSequentialBatchNs = 500'000;
/// Within a safe window.
constexpr int kBareBatchEvents = 1024;
constexpr std::int64_t kBareBatchNs = 100'000;
constexpr double kBatchShareOfWindow = 0.4;
/// A message between ranks holds the safe time back for several rounds, and each round waits for a batch.
constexpr double kBatchShareBetweenRanks = 0.2;
/// A pooled worker gives way after each long event, since another's may be earlier than its next.
constexpr std::int64_t kPooledBatchNs = 5'000;
/// More would be of no use however much memory there is, and would only leave the cache.
constexpr std::uint64_t kMostLoggedBytes = std::uint64_t{64} << 20;
/// Freeing checkpoints walks all of a worker's LPs, so it is done at most this often.
constexpr std::int64_t kReliefPeriodNs = 10'000'000;

}  // namespace

Bound Throttle::bound(const Input& input) {
  Bound bound = bound_for_mode(input);
  if (plan_.pooled) bound.batch.shorten_to(kPooledBatchNs);
  return bound;
}

Time Throttle::reach() const {
  // The windows of logged events differ between workers, so that case is a guess, and a wrong one costs a rollback.
  constexpr double kWindowsOfOthers = 2;
  if (plan_.pooled || !speculates(plan_.mode)) return kNever;
  return plan_.mode == ExecutionMode::safe_window ? plan_.window : kWindowsOfOthers * optimism_.window();
}

Bound Throttle::bound_for_mode(const Input& input) {
  const GvtResult& result = input.gvt_result;
  Bound bound;
  bound.gvt = result.gvt;
  if (input.output_queue_full || (result.output_backlog & kUnwrittenText) != 0) {
    bound.reason = HoldReason::output;
    return bound;
  }
  if (plan_.mode == ExecutionMode::sequential) {
    bound.window_end = kNever;
    bound.batch = {kSequentialBatchEvents, kSequentialBatchNs};
    return bound;
  }

  if (plan_.mode == ExecutionMode::safe_window) {
    limit_to_safe_window(input, bound);
    return bound;
  }

  bound.batch = {optimism_.batch(), optimism_.batch_ns(input.mean_event_ns)};
  if (plan_.mode == ExecutionMode::low_memory || result.short_of_memory != 0) {
    bound.reason = HoldReason::memory;
  } else if (result.congested != 0) {
    bound.reason = HoldReason::credit;
  } else if (!optimism_.suspended() && result.output_backlog == 0) {
    bound.window_end = std::max(result.horizon, result.gvt.time) + optimism_.window();
    limit_to_log(input, bound);
  }
  return bound;
}

void Throttle::limit_to_safe_window(const Input& input, Bound& bound) const {
  const GvtResult& result = input.gvt_result;
  bound.batch = {kBareBatchEvents, kBareBatchNs};
  if (result.congested != 0) {
    bound.reason = HoldReason::credit;
  } else if (result.output_backlog == 0) {
    const double share = several_ranks_ ? kBatchShareBetweenRanks : kBatchShareOfWindow;
    bound.window_end = std::min(std::nextafter(result.safe_before, -1.0), input.next.time + share * plan_.window);
  }
}

bool Throttle::has_room(const GvtResult& result, Time next) const {
  return plan_.mode == ExecutionMode::safe_window && next + kBatchShareOfWindow * plan_.window / 2 < result.safe_before;
}

void Throttle::limit_to_log(const Input& input, Bound& bound) {
  const std::size_t most_events = optimism_.most_uncommitted();
  const std::uint64_t most_bytes = std::clamp<std::uint64_t>(plan_.speculation_bytes, 1, kMostLoggedBytes);
  if (input.logged_events < most_events && input.logged_bytes < most_bytes) {
    const int room = static_cast<int>(most_events - input.logged_events);
    if (room < optimism_.batch()) bound.batch = {room, optimism_.batch_ns(input.mean_event_ns)};
    return;
  }
  if (input.logged_bytes >= most_bytes) bound.reason = HoldReason::memory;
  if (input.next.time == bound.gvt.time) optimism_.note_held_tie();

  // The log is freed oldest first, so an event that ran far ahead keeps all later entries in it. Events below it must
  // still run, and once they have filled the log a second time it is rolled back. That is safe only if it lies above
  // this worker's next event, which is what holds GVT below it.
  const bool in_the_way = input.logged_events != 0 && input.next < input.oldest_logged;
  bound.roll_back_oldest =
      in_the_way && (input.logged_events >= 2 * most_events || input.logged_bytes >= 2 * most_bytes);
  bound.window_end =
      in_the_way ? std::min(bound.window_end, std::nextafter(input.oldest_logged.time, -1.0)) : Bound::kNoWindow;
}

bool Throttle::adapt(const GvtResult& result, const Optimism::Totals& totals, double mean_event_ns) {
  if (plan_.mode != ExecutionMode::optimistic) return false;
  optimism_.adapt(totals, mean_event_ns);
  if (result.short_of_memory == 0 || totals.now_ns - last_relief_ns_ <= kReliefPeriodNs) return false;
  last_relief_ns_ = totals.now_ns;
  optimism_.halve_lead();
  return true;
}

void Throttle::pause(const Optimism::Totals& totals) {
  if (plan_.mode == ExecutionMode::optimistic) optimism_.pause(totals);
}

void Throttle::resume(const ExecutionPlan& plan, const Optimism::Totals& totals) {
  plan_ = plan;
  optimism_.resume(totals);
}

}  // namespace tw::engine
