// What a finished run tells its user: the results file, the summary and the timeline.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "engine/app/declarations.hpp"
#include "engine/run/simulate.hpp"

namespace tw::engine {

/// As launched. EngineCounts says which of the mechanisms acted.
struct RunLayout {
  int ranks = 1;
  int threads = 1;
  std::string sync;
  std::string transport;
  std::string preempt;
  std::string interrupts;
  std::string checkpoint;
  std::string progress;
  int channels = 0;
};

struct Report {
  const detail::Declarations& model;
  const detail::Population& population;
  const Settings& settings;
  RunLayout layout;
  /// Its statistics have every counter and tally of the model.
  const Result& result;
  std::vector<std::string> warnings = {};

  [[nodiscard]] std::string_view outcome() const {
    constexpr std::array kNames{"end-time", "drained", "stopped", "interrupted", "failed"};
    return kNames.at(static_cast<std::size_t>(result.outcome));
  }
  /// By this run, without those of the run that it resumed.
  [[nodiscard]] double committed() const { return static_cast<double>(result.committed - result.committed_before); }
  [[nodiscard]] double event_rate() const { return ratio(committed(), result.wall_seconds); }
  [[nodiscard]] double efficiency() const {
    return result.counts.processed == 0 ? 1 : ratio(committed(), result.counts.processed);
  }

  /// 0 where there is nothing to divide by.
  static double ratio(auto part, auto whole) {
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
  }
};

std::string results_json(const Report& report);
/// At most 25 lines.
std::string summary(const Report& report);
/// Throws std::runtime_error.
void write_timeline(const Report& report, OutputFile& file);

}  // namespace tw::engine
