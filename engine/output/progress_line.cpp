#include "engine/output/progress_line.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "engine/output/output_file.hpp"

namespace tw::engine {
namespace {

constexpr std::size_t kReportsAveraged = 30;
constexpr std::string_view kEraseLine = "\r\033[K";

/// mpirun gives a rank a pseudo-terminal for standard output wherever its own leads, and a pipe for standard error.
bool parent_is_mpirun_on_terminal() {
  const std::filesystem::path parent = fmt::format("/proc/{}", ::getppid());
  std::error_code unreadable;
  const std::string program = std::filesystem::read_symlink(parent / "exe", unreadable).filename();
  const std::string output = std::filesystem::read_symlink(parent / "fd/1", unreadable);
  return (program == "orterun" || program == "prterun" || program == "prte") &&
         (output.starts_with("/dev/pts/") || output.starts_with("/dev/tty"));
}

std::size_t columns_of(int terminal) {
  winsize size{};
  return ::ioctl(terminal, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

std::string abbreviate(double amount) {
  for (const char* prefix : {"", " k", " M"}) {
    if (amount < 999.5) return fmt::format("{:.3g}{}", amount, prefix);
    amount /= 1000;
  }
  return fmt::format("{:.3g} G", amount);
}

std::string describe_duration(double seconds) {
  if (seconds < 9.995) return fmt::format("{:.2f} s", seconds);
  if (seconds > 100 * 86400) return "over 100 days";
  const long whole = std::lround(seconds);
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string describe_progress(const ProgressReport& earlier, const ProgressReport& now, double end_time) {
  const double time = std::clamp(now.gvt, 0.0, end_time);
  std::string line = fmt::format("time {:.6g}", time);
  const bool bounded = std::isfinite(end_time) && end_time > 0;
  if (bounded) line += fmt::format(" ({:.0f}%)", std::floor(100 * time / end_time));

  const double seconds = now.wall_seconds - earlier.wall_seconds;
  if (seconds <= 0) return line;
  const auto committed = static_cast<double>(now.committed - earlier.committed);
  line += fmt::format(", {} events/s", abbreviate(committed / seconds));
  if (now.processed > earlier.processed) {
    const double efficiency = committed / static_cast<double>(now.processed - earlier.processed);
    line += fmt::format(", {:.0f}% efficient", 100 * std::min(efficiency, 1.0));
  }
  if (bounded && time > earlier.gvt) {
    line += fmt::format(", {} left", describe_duration(seconds * (end_time - time) / (time - earlier.gvt)));
  }
  return line;
}

std::string describe_status(const ProgressReport& first, const ProgressReport& now, double end_time) {
  return fmt::format("{}; {} events committed in {}", describe_progress(first, now, end_time), now.committed,
                     describe_duration(now.wall_seconds));
}

std::optional<int> find_terminal() {
  const char* kind = std::getenv("TERM");
  if (kind != nullptr && std::string_view(kind) == "dumb") return std::nullopt;
  if (::isatty(STDERR_FILENO) != 0) return STDERR_FILENO;
  if (::isatty(STDOUT_FILENO) != 0 && parent_is_mpirun_on_terminal()) return STDOUT_FILENO;
  return std::nullopt;
}

void ProgressLine::draw(const ProgressReport& report) {
  recent_.push_back(report);
  if (recent_.size() > kReportsAveraged) recent_.pop_front();
  const pid_t foreground = ::tcgetpgrp(terminal_);
  if (foreground > 0 && foreground != ::getpgrp()) {
    drawn_ = false;
    return;
  }
  // A line that wrapped could not be erased.
  const std::string line = describe_progress(recent_.front(), report, end_time_).substr(0, columns_of(terminal_) - 1);
  write_fully(terminal_, fmt::format("\r{}\033[K", line));
  drawn_ = true;
}

void ProgressLine::erase() {
  if (drawn_) write_fully(terminal_, kEraseLine);
  drawn_ = false;
}

}  // namespace tw::engine
