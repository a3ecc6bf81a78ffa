// The signals by which a user or a scheduler ends a run.
#pragma once

#include <atomic>
#include <csignal>
#include <utility>
#include <vector>

namespace tw::engine {

/// Changes how signals are handled, and changes it back when destroyed.
class SignalActions {
 public:
  SignalActions() = default;
  SignalActions(const SignalActions&) = delete;
  SignalActions& operator=(const SignalActions&) = delete;
  ~SignalActions() { restore(); }

  /// At most once for each signal.
  void set(int signal, void (*handler)(int));
  /// Safe in a signal handler.
  void restore() const;

 private:
  std::vector<std::pair<int, struct sigaction>> before_;
};

/// Makes a closed pipe or a file size limit fail the write, so that the cause can be reported.
void ignore_write_signals(SignalActions& actions);

/// Catches SIGINT, SIGTERM and, if the run can be saved, SIGUSR1. Returns where their number appears. A second SIGINT
/// or SIGTERM kills the process if it comes a second or more after the first; a launcher may pass one on twice.
const std::atomic<int>& catch_end_signals(SignalActions& actions, bool can_snapshot);

}  // namespace tw::engine
