// A worker's table of handlers, and what it has learnt of how long they take.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/job/settings.hpp"
#include "engine/lp/lp_table.hpp"
#include "engine/queue/keys.hpp"

namespace tw::engine {

struct Handler {
  detail::HandlerFunction call = nullptr;
  std::uint32_t object_offset = 0;
  /// The LP's fixed block, in units of 16 bytes, or 0 if the log may not copy it.
  std::uint8_t state_units = 0;
  /// Whether every call is timed. Handlers known to be short are only sampled.
  bool timed = true;
  /// Its place among its LP type's handlers.
  std::uint16_t number = 0;
  /// 0 while unknown.
  float mean_ns = 0;
};

/// Input: the measured durations of events.
/// Output: which events to time, how long the next should take, and the work that each measurement stands for.
/// Law: means are moving averages. Every call of a handler is timed while its mean is above `kTimedFromNs`, and until
/// it falls below half of that. Of the other events, one in about `kMeanSampleGap` is timed, and stands for them all.
class Handlers {
 public:
  /// Timing costs two reads of the clock, which are a few percent of this.
  static constexpr float kTimedFromNs = 2000;
  static constexpr int kMeanSampleGap = 128;

  Handlers(const LpTable& lps, const Settings& settings);

  Handler& of(const LpRecord& lp, const Event& event) { return table_[lp.type * event_types_ + event.type]; }

  /// Counts an event. If this returns true, `begin_timing` must follow.
  bool times_next_call(const Handler& handler) { return --until_sample_ == 0 || handler.timed; }
  /// Returns how long the call is expected to take, or 0 for a handler that is only sampled.
  std::int64_t begin_timing(const Handler& handler, LpId lp);
  /// Takes a measurement, and returns the work that it stands for: its own, or that of all the events between two
  /// samples.
  std::uint32_t learn(Handler& handler, LpId lp, std::int64_t duration_ns);
  /// Over all recent events.
  [[nodiscard]] double mean_event_ns() const { return recent_work_ns_ / recent_events_; }

 private:
  static constexpr double kFirstGuessNs = 100;

  int until_sample_ = 1;
  std::vector<Handler> table_;
  std::size_t event_types_;
  const LpTable& lps_;
  bool all_timed_;
  std::uint32_t gap_seed_ = 1;
  double recent_work_ns_ = kFirstGuessNs;
  double recent_events_ = 1;
};

}  // namespace tw::engine
