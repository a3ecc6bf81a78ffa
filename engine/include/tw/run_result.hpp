// What one run gives back to its caller.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <tw/detail/rows.hpp>
#include <tw/types.hpp>
#include <vector>

namespace tw {

namespace detail {
struct RunResultAccess;
}  // namespace detail

/// It is the same on every rank. The fields are those of the results file, which docs/results.md defines.
class RunResult {
 public:
  enum class Outcome { end_time, drained, stopped, interrupted, failed };

  /// What a statistic came to. A figure that it lacks is NaN.
  struct Figures {
    /// A counter's sum, the mean of a tally or a level, or a ratio.
    double value = std::numeric_limits<double>::quiet_NaN();
    /// A counter's sum, exact unless it needs more than this type has; or the number of a tally's observations.
    std::int64_t count = 0;
    double stddev = std::numeric_limits<double>::quiet_NaN();
    double min = std::numeric_limits<double>::quiet_NaN();
    double max = std::numeric_limits<double>::quiet_NaN();
    /// Where a level ended.
    double final = std::numeric_limits<double>::quiet_NaN();
    /// A tally's, from the 0th to the 100th. Empty if it has no observation.
    std::vector<double> percentiles;
    /// The counts of its histogram.
    std::vector<std::uint64_t> bins;
    /// Each period of its series. These have no `stddev` and no `percentiles`.
    std::vector<Figures> series;
  };

  /// A run that was refused has failed too.
  Outcome outcome = Outcome::failed;
  /// What a program would exit with, and where that is not 0, why.
  int status = 0;
  std::string message;
  Time end_time = 0;
  std::uint64_t digest = 0;
  /// What the LPs printed.
  std::string text;
  std::vector<std::string> warnings;
  /// The text of the results file, which also has the engine's figures. Empty if the run was refused.
  std::string json;

  // If the run failed, these two throw std::runtime_error with its message, so that a part is never taken for the
  // whole. They throw std::out_of_range for what the run does not have.

  [[nodiscard]] const Figures& operator[](std::string_view statistic) const;
  /// One tuple for each row, in event order. A column of text gives a `std::string`. With `--out`, the rows are in
  /// their file and not here.
  template <class... Columns>
  [[nodiscard]] detail::Rows<Columns...> rows(const Table<Columns...>& table) const {
    return detail::read_rows<Columns...>(table_text(detail::HandleIndex::of(table)));
  }

 private:
  friend struct detail::RunResultAccess;

  void throw_if_failed() const;
  [[nodiscard]] std::string_view table_text(std::uint32_t table) const;

  std::map<std::string, Figures, std::less<>> statistics_;
  std::vector<std::string> tables_;
};

}  // namespace tw
