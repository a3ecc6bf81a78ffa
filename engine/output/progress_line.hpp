// The line on a terminal that shows how far a run has come.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "engine/job/output_sink.hpp"

namespace tw::engine {

/// "950", "12.3 k", "4.56 M".
std::string abbreviate(double amount);
/// "0.25 s", "42 s", "3 min 05 s", "2 h 10 min".
std::string describe_duration(double seconds);
/// The rate and the time left are those of the stretch between the two reports.
std::string describe_progress(const ProgressReport& earlier, const ProgressReport& now, double end_time);
/// The same, with the events committed and the time taken so far.
std::string describe_status(const ProgressReport& first, const ProgressReport& now, double end_time);

/// The descriptor that leads to the user's terminal, if one does.
std::optional<int> find_terminal();

class ProgressLine {
 public:
  ProgressLine(int terminal, double end_time) : terminal_(terminal), end_time_(end_time) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { erase(); }

  /// The cursor must be at the start of a line, or on this one.
  void draw(const ProgressReport& report);
  void erase();

 private:
  int terminal_;
  double end_time_;
  std::deque<ProgressReport> recent_;
  bool drawn_ = false;
};

}  // namespace tw::engine
