// The signals that a user or a scheduler sends to a run, and what each does at each stage of it.
#pragma once

#include <atomic>
#include <string_view>

#include "engine/run/process_hooks.hpp"

namespace tw::engine {

/// Only while a run is simulating do GVT rounds carry requests between ranks. In the other stages the handlers must
/// act by themselves.
enum class Stage { building, constructing, simulating, finishing };
void enter_stage(Stage stage);

/// While one exists:
/// - SIGINT, SIGTERM and SIGHUP ask the run to end, though SIGHUP stays ignored if it was. A run that has not begun to
///   simulate a second later exits there and then. A second SIGINT or SIGTERM kills the process, unless it comes within
///   a second of the first, since a launcher may pass one signal on twice.
/// - SIGUSR1 asks for a snapshot, if the run can be saved.
/// - SIGUSR2, and otherwise SIGUSR1, asks for a line of status.
class UserSignals {
 public:
  /// Only rank 0 prints, and begins each line with `program`.
  UserSignals(std::string_view program, bool is_rank_0, bool can_snapshot);
  UserSignals(const UserSignals&) = delete;
  UserSignals& operator=(const UserSignals&) = delete;
  ~UserSignals();

  /// The number of the signal that asked to end or to save, or 0.
  [[nodiscard]] static const std::atomic<int>& received();

 private:
  SignalActions actions_;
};

/// Whether a line of status was asked for since the last call.
bool take_status_request();
/// To standard error, past any output that waits. Does nothing but on rank 0.
void print_status(std::string_view status);

/// "SIGINT", "SIGTERM" or "SIGHUP"; empty for a signal that does not end a run.
std::string_view end_signal_name(int signal);

}  // namespace tw::engine
