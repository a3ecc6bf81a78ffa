#include "engine/output/file_sink.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <exception>
#include <stdexcept>
#include <system_error>

namespace tw::engine {
namespace {

constexpr std::size_t kTextBufferBytes = std::size_t{64} << 10;

bool standard_output_is_pipe() {
  struct stat file {};
  return ::fstat(STDOUT_FILENO, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode));
}

/// `isatty` denies a terminal that has been closed.
bool standard_output_is_device() {
  struct stat file {};
  return ::fstat(STDOUT_FILENO, &file) == 0 && S_ISCHR(file.st_mode);
}

}  // namespace

void FileSink::open_tables(const std::filesystem::path& folder, const std::vector<TableLayout>& layouts) {
  for (const TableLayout& layout : layouts) tables_.emplace_back(folder, layout);
}

void FileSink::open_trace(const std::filesystem::path& path) {
  trace_.emplace(path).write("time,depth,sender,serial,lp,lp_type,event_type\n");
}

void FileSink::show_progress(double end_time) {
  if (const auto terminal = find_terminal()) progress_line_.emplace(*terminal, end_time);
}

void FileSink::hide_progress() {
  const std::scoped_lock lock(mutex_);
  progress_line_.reset();
}

void FileSink::write(std::uint32_t stream, std::string_view text) {
  const std::scoped_lock lock(mutex_);
  if (stream == kStandardOutput) {
    text_ += text;
    if (text_.size() >= kTextBufferBytes || text_error_ != 0) flush_text();
  } else if (stream <= tables_.size()) {
    tables_[stream - 1].write(text);
  } else if (stream == kTraceStream && trace_) {
    trace_->write(text);
  }
}

void FileSink::flush() {
  const std::scoped_lock lock(mutex_);
  flush_all(false, false);
}

void FileSink::progress(const ProgressReport& report) {
  const std::scoped_lock lock(mutex_);
  flush_all(report.committed > 0, false);
  if (progress_line_ && !in_mid_line_) progress_line_->draw(report);
}

void FileSink::warn(std::string_view message) {
  const std::scoped_lock lock(mutex_);
  if (progress_line_) progress_line_->erase();
  warnings_.emplace_back(message);
  write_fully(STDERR_FILENO, fmt::format("{}: warning: {}\n", program_, message));
}

std::vector<TableMark> FileSink::mark_tables() {
  const std::scoped_lock lock(mutex_);
  flush_all(true, true);
  std::vector<TableMark> marks;
  for (const TableFile& table : tables_) marks.push_back(table.mark());
  return marks;
}

void FileSink::continue_tables(const std::vector<TableMark>& marks) {
  const std::scoped_lock lock(mutex_);
  // All are found before any is cut.
  std::vector<std::filesystem::path> rows;
  for (std::size_t i = 0; i < tables_.size(); ++i) rows.push_back(tables_[i].find_rows(marks.at(i)));
  for (std::size_t i = 0; i < tables_.size(); ++i) tables_[i].continue_from(rows[i], marks[i].bytes);
}

void FileSink::finish() {
  const std::scoped_lock lock(mutex_);
  flush_all(true, true);
}

void FileSink::flush_text() {
  if (!text_.empty() && text_error_ == 0) {
    // Text that goes through a pipe may reach the terminal at any later moment.
    if (progress_line_ && standard_output_is_pipe()) progress_line_.reset();
    if (progress_line_) progress_line_->erase();
    in_mid_line_ = text_.back() != '\n';
    text_error_ = write_fully(STDOUT_FILENO, text_);
    if (has_hung_up()) text_error_ = 0;
  }
  text_.clear();
  if (text_error_ != 0) {
    throw std::runtime_error("cannot write to standard output: " + std::generic_category().message(text_error_));
  }
}

bool FileSink::has_hung_up() const {
  // A terminal refuses text as soon as it is closed, which may be before the signal comes.
  if (text_error_ == EIO) return standard_output_is_device();
  return text_error_ == EPIPE && signal_ != nullptr && signal_->load(std::memory_order_relaxed) == SIGHUP;
}

void FileSink::flush_all(bool publish, bool sync) {
  std::exception_ptr first_failure;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const std::runtime_error&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  };
  const auto flush_file = [&](OutputFile& file) {
    attempt([&] { sync ? file.sync() : file.flush(); });
    // Even a table that was cut short belongs with this run's results, and the earlier one does not.
    if (publish) attempt([&] { file.publish(); });
  };
  for (TableFile& table : tables_) flush_file(table);
  if (trace_) flush_file(*trace_);
  attempt([&] { flush_text(); });
  if (first_failure) std::rethrow_exception(first_failure);
}

}  // namespace tw::engine
