// How much a worker may run before it next looks at its mail.
#pragma once

#include <algorithm>
#include <cstdint>

namespace tw::engine {

/// Short events are counted. Long events, checkpoints and large sends spend time as well.
class BatchBudget {
 public:
  BatchBudget() = default;
  BatchBudget(int events, std::int64_t ns) : events_left_(events), events_(events), ns_left_(ns) {}

  [[nodiscard]] bool spent() const { return events_left_ <= 0; }
  [[nodiscard]] bool has_begun() const { return events_left_ != events_; }
  /// An event of any length fits in a batch that has not begun.
  [[nodiscard]] bool has_time_for(std::int64_t ns) const { return !has_begun() || ns <= ns_left_; }

  void count_event() { --events_left_; }
  void spend(std::int64_t ns) {
    if ((ns_left_ -= ns) <= 0) end();
  }
  void shorten_to(std::int64_t ns) { ns_left_ = std::min(ns_left_, ns); }
  void end() { events_left_ = 0; }

 private:
  int events_left_ = 0;
  int events_ = 0;
  std::int64_t ns_left_ = 0;
};

}  // namespace tw::engine
