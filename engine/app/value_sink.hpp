// Keeps a run's text and rows in memory, for a caller of the library.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/job/output_sink.hpp"
#include "engine/output/cells.hpp"

namespace tw::engine {

/// All else goes to `files`: the trace, the warnings, and any tables that are not kept.
class ValueSink final : public OutputSink {
 public:
  /// `kept_tables` is the number of the model's tables, or 0.
  ValueSink(OutputSink& files, std::size_t kept_tables) : tables(kept_tables), files_(files) {
    if (kept_tables != 0) verbatim_.emplace();
  }

  void write(std::uint32_t stream, std::string_view more) override {
    if (stream > tables.size()) return files_.write(stream, more);
    (stream == kStandardOutput ? text : tables[stream - 1]) += more;
  }
  void flush() override { files_.flush(); }
  void progress(const ProgressReport& report) override { files_.progress(report); }
  void warn(std::string_view message) override { files_.warn(message); }
  std::vector<TableMark> mark_tables() override { return files_.mark_tables(); }
  void continue_tables(const std::vector<TableMark>& marks) override { files_.continue_tables(marks); }

  std::string text;
  std::vector<std::string> tables;

 private:
  OutputSink& files_;
  std::optional<VerbatimCells> verbatim_;
};

}  // namespace tw::engine
