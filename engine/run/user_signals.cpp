#include "engine/run/user_signals.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <ctime>

namespace tw::engine {
namespace {

constexpr std::int64_t kNsPerSecond = 1'000'000'000;

// Relaxed throughout: none guards other data.
std::atomic<int> received_signal{0};
std::atomic<std::int64_t> first_end_request_ns{0};
std::atomic<bool> status_requested{false};
std::atomic<Stage> current_stage{Stage::building};

// These change only while no handler is installed.
/// Empty where nothing is to be printed.
std::array<char, 256> printed_name{};
/// Sends SIGTERM a second after the first request to end.
timer_t grace_timer{};
bool has_grace_timer = false;

/// Async-signal-safe, and one write, so that the line stays whole.
void print_line(std::string_view first, std::string_view second, std::string_view third = "") {
  if (printed_name.front() == '\0') return;
  const int saved_errno = errno;
  const auto part = [](std::string_view text) { return iovec{const_cast<char*>(text.data()), text.size()}; };
  // A terminal may be showing the progress line.
  const std::array parts{part(::isatty(STDERR_FILENO) != 0 ? "\r\033[K" : ""),
                         part(printed_name.data()),
                         part(first),
                         part(second),
                         part(third),
                         part("\n")};
  [[maybe_unused]] const ssize_t written = ::writev(STDERR_FILENO, parts.data(), parts.size());
  errno = saved_errno;
}

void exit_unless_started() {
  if (current_stage.load(std::memory_order_relaxed) >= Stage::simulating) return;
  const int signal = received_signal.load(std::memory_order_relaxed);
  print_line(": interrupted by ", end_signal_name(signal), " before the first event; no results were written");
  ::_exit(128 + signal);
}

void request_end(int signal, siginfo_t* info, void* /*context*/) {
  if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &grace_timer) return exit_unless_started();
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC, &time);
  const std::int64_t now_ns = time.tv_sec * kNsPerSecond + time.tv_nsec;
  std::int64_t first_ns = 0;
  if (first_end_request_ns.compare_exchange_strong(first_ns, now_ns, std::memory_order_relaxed)) {
    received_signal.store(signal, std::memory_order_relaxed);
    const itimerspec grace{.it_interval = {}, .it_value = {.tv_sec = 1, .tv_nsec = 0}};
    if (has_grace_timer) ::timer_settime(grace_timer, 0, &grace, nullptr);
  } else if (signal != SIGHUP && now_ns - first_ns >= kNsPerSecond) {
    // Not SIGHUP, which both the shell and the kernel send when a terminal closes.
    static_cast<void>(std::signal(signal, SIG_DFL));
    static_cast<void>(std::raise(signal));
  }
}

void request_snapshot(int signal) {
  int none = 0;
  received_signal.compare_exchange_strong(none, signal, std::memory_order_relaxed);
}

void request_status(int /*signal*/) {
  switch (current_stage.load(std::memory_order_relaxed)) {
    case Stage::building:
      return print_status("building the model");
    case Stage::constructing:
      return print_status("constructing the LPs");
    case Stage::simulating:
      return status_requested.store(true, std::memory_order_relaxed);
    case Stage::finishing:
      return print_status("finishing");
  }
}

}  // namespace

void enter_stage(Stage stage) { current_stage.store(stage, std::memory_order_relaxed); }

UserSignals::UserSignals(std::string_view program, bool is_rank_0, bool can_snapshot) {
  received_signal.store(0, std::memory_order_relaxed);
  first_end_request_ns.store(0, std::memory_order_relaxed);
  status_requested.store(false, std::memory_order_relaxed);
  enter_stage(Stage::building);
  if (is_rank_0) program.copy(printed_name.data(), printed_name.size() - 1);

  sigevent expiry{};
  expiry.sigev_notify = SIGEV_SIGNAL;
  expiry.sigev_signo = SIGTERM;
  expiry.sigev_value.sival_ptr = &grace_timer;
  has_grace_timer = ::timer_create(CLOCK_MONOTONIC, &expiry, &grace_timer) == 0;

  actions_.set(SIGINT, request_end);
  actions_.set(SIGTERM, request_end);
  if (!SignalActions::is_ignored(SIGHUP)) actions_.set(SIGHUP, request_end);
  actions_.set(SIGUSR1, can_snapshot ? request_snapshot : request_status);
  actions_.set(SIGUSR2, request_status);
}

UserSignals::~UserSignals() {
  if (has_grace_timer) ::timer_delete(grace_timer);
  actions_.restore();
  printed_name = {};
  // A later run may have no handlers of its own.
  received_signal.store(0, std::memory_order_relaxed);
  status_requested.store(false, std::memory_order_relaxed);
}

const std::atomic<int>& UserSignals::received() { return received_signal; }

bool take_status_request() {
  return status_requested.load(std::memory_order_relaxed) &&
         status_requested.exchange(false, std::memory_order_relaxed);
}

void print_status(std::string_view status) { print_line(": status: ", status); }

std::string_view end_signal_name(int signal) {
  switch (signal) {
    case SIGINT:
      return "SIGINT";
    case SIGTERM:
      return "SIGTERM";
    case SIGHUP:
      return "SIGHUP";
    default:
      return "";
  }
}

}  // namespace tw::engine
