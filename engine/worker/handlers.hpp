// A worker's table of handlers, and what it has learnt of how long they take.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/worker/lp_table.hpp"

namespace tw::engine {

struct Handler {
  detail::HandlerFunction call = nullptr;
  std::uint32_t object_offset = 0;
  /// The LP's fixed block, in units of 16 bytes, or 0 if the log may not copy it.
  std::uint8_t state_units = 0;
  /// Whether every call is timed. Handlers known to be short are only sampled.
  bool timed = true;
  std::uint16_t slot = 0;
  /// 0 while unknown.
  float mean_ns = 0;
};

class Handlers {
 public:
  Handlers(const LpTable& lps, const Settings& settings);

  Handler& of(const LpRecord& lp, const Event& event) { return table_[lp.type * event_types_ + event.type]; }

  /// How many events to let pass before the next sample. It varies, so that it cannot fall in step with a model.
  int next_sample_gap();
  /// Only for a timed handler.
  [[nodiscard]] std::int64_t expected_ns(const Handler& handler, LpId lp) const {
    const float own = lps_.mean_duration_ns(lp, handler.slot);
    return static_cast<std::int64_t>(own != 0 ? own : handler.mean_ns);
  }
  /// Takes a measurement, and returns the work that it stands for: its own, or that of all the events between two
  /// samples.
  std::uint32_t learn(Handler& handler, LpId lp, std::int64_t duration_ns);
  /// Over all recent events.
  [[nodiscard]] double mean_event_ns() const { return recent_work_ns_ / recent_events_; }

 private:
  std::vector<Handler> table_;
  std::size_t event_types_;
  const LpTable& lps_;
  bool all_timed_;
  std::uint32_t gap_seed_ = 1;
  double recent_work_ns_ = 100;
  double recent_events_ = 1;
};

}  // namespace tw::engine
