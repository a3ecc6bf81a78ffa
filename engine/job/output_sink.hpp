// Where a run's output goes.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/job/profile.hpp"
#include "engine/job/table_mark.hpp"

namespace tw::engine {

/// Stream 0 is standard output; stream 1 + i is table i.
inline constexpr std::uint32_t kStandardOutput = 0;
inline constexpr std::uint32_t kTraceStream = UINT32_MAX;
/// Each of these carries one kind of warning, of which only the first in event order is given.
inline constexpr std::uint32_t kStreamStateWarning = UINT32_MAX - 2;
inline constexpr std::uint32_t kPointerWarning = UINT32_MAX - 3;

/// Only rank 0's is called, from any thread but one at a time; `warn` alone may be
/// called on any rank and by several threads at once.
class OutputSink {
 public:
  virtual ~OutputSink() = default;
  /// Text in event order. This and `flush` throw std::runtime_error if it cannot be written; the run then ends
  /// with status 3.
  virtual void write(std::uint32_t stream, std::string_view text) = 0;
  /// Waits until all is written.
  virtual void flush() = 0;
  /// Text that `write` has taken, and that still waits for the disk or the pipe. Workers are held back while it is
  /// much.
  [[nodiscard]] virtual std::size_t backlog_bytes() const { return 0; }
  /// About ten times a second. It flushes too, and may throw as `write` does.
  virtual void progress(const ProgressReport& report) = 0;
  virtual void warn(std::string_view message) = 0;

  /// For a snapshot: puts all that was written on disk, and says how long each table is.
  virtual std::vector<TableMark> mark_tables() = 0;
  /// Before any text: makes each table what it was at its mark. Both throw std::runtime_error.
  virtual void continue_tables(const std::vector<TableMark>& marks) = 0;
};

}  // namespace tw::engine
