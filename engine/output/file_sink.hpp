// Committed output, written to standard output, the tables' files and the trace.
#pragma once

#include <atomic>
#include <deque>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/job/output_sink.hpp"
#include "engine/output/progress_line.hpp"
#include "engine/output/table_file.hpp"

namespace tw::engine {

/// Uses descriptors 1 and 2 directly, because the engine captures `stdout` and `std::cout` while it runs.
class FileSink final : public OutputSink {
 public:
  /// `program` begins each warning.
  explicit FileSink(std::string program) : program_(std::move(program)) {}

  /// Files of an earlier run stay until an event has committed or `finish` is called, so a refused run harms none.
  void open_tables(const std::filesystem::path& folder, const std::vector<TableLayout>& layouts);
  /// It replaces an earlier file when the tables do, but is no part of a snapshot.
  void open_trace(const std::filesystem::path& path);
  /// Does nothing without a terminal.
  void show_progress(double end_time);
  /// Once `signal` is SIGHUP, text that standard output no longer takes is dropped, and is no failure.
  void watch_for_hangup(const std::atomic<int>& signal) { signal_ = &signal; }

  void write(std::uint32_t stream, std::string_view text) override;
  void flush() override;
  void progress(const ProgressReport& report) override;
  void warn(std::string_view message) override;
  std::vector<TableMark> mark_tables() override;
  void continue_tables(const std::vector<TableMark>& marks) override;

  /// Ends a run that was not refused. Saves all that it can, then throws the first failure.
  void finish();
  /// Takes the progress line off the terminal for good.
  void hide_progress();
  /// Whether the text so far ends without a newline.
  [[nodiscard]] bool in_mid_line() const { return in_mid_line_; }
  /// All that this rank has given. Not while a run is under way.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void flush_text();
  [[nodiscard]] bool has_hung_up() const;
  void flush_all(bool publish, bool sync);

  std::string program_;
  /// Held by every call, since a warning from another thread must erase the progress line too.
  std::mutex mutex_;
  const std::atomic<int>* signal_ = nullptr;
  std::vector<std::string> warnings_;
  std::string text_;
  int text_error_ = 0;
  bool in_mid_line_ = false;
  std::deque<TableFile> tables_;
  std::optional<OutputFile> trace_;
  std::optional<ProgressLine> progress_line_;
};

}  // namespace tw::engine
