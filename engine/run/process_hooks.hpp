// The one place where a run changes what the whole process shares: signal actions, the terminate handler, and the
// standard streams and their descriptors. Each class here undoes its changes when it is destroyed. The
// handlers of the signals that a user sends are in user_signals.hpp.
//
// The allocator's hooks need no installing. They are bound at link time, and pass every call on to the system's
// allocator unless the calling thread is a worker that is running a model's code.
#pragma once

#include <csignal>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/state/earlier_memory.hpp"
#include "engine/worker/capture.hpp"
#include "engine/worker/shared_streams.hpp"
#include "preempt/process_handlers.hpp"

namespace tw::engine {

/// Changes how signals are handled, and changes it back when destroyed.
class SignalActions {
 public:
  SignalActions() = default;
  SignalActions(const SignalActions&) = delete;
  SignalActions& operator=(const SignalActions&) = delete;
  ~SignalActions() { restore(); }

  /// Call it at most once for each signal.
  void set(int signal, void (*handler)(int));
  void set(int signal, void (*handler)(int, siginfo_t*, void*));
  /// Async-signal-safe.
  void restore() const;

  [[nodiscard]] static bool is_ignored(int signal);

 private:
  void install(int signal, struct sigaction action);

  std::vector<std::pair<int, struct sigaction>> before_;
};

/// The hooks that last for a whole run, from before its options are read until after its results are written.
class RunHooks {
 public:
  /// Flushes the standard streams. Fills any of descriptors 0 to 2 that is closed, so that no file opened later is
  /// taken for it; writes to it still fail.
  RunHooks();
  RunHooks(const RunHooks&) = delete;
  RunHooks& operator=(const RunHooks&) = delete;
  ~RunHooks();

  /// Makes a closed pipe or a file size limit fail the write, so that the cause can be reported.
  void ignore_write_signals();

 private:
  std::vector<int> filled_descriptors_;
  SignalActions actions_;
};

/// The hooks that a model's handlers run under: captured standard output, the shared streams, fault containment,
/// interrupts, and the allocator's list of memory that they must not free. Create it after the transport, whose
/// libraries install signal handlers too. It must outlast the workers' threads at both ends.
class HandlerHooks {
 public:
  explicit HandlerHooks(int workers);

 private:
  StdoutCapture stdout_capture_;
  SharedStreams shared_streams_;
  preempt::ProcessHandlers process_handlers_;
  EarlierMemory earlier_memory_;
};

/// Discards what the process prints, on the ranks that would only repeat rank 0 while they build the model. If the
/// process crashes or exits meanwhile, its standard error is shown after all.
class MutedStreams {
 public:
  MutedStreams();
  MutedStreams(const MutedStreams&) = delete;
  MutedStreams& operator=(const MutedStreams&) = delete;
  ~MutedStreams();

 private:
  static void show_held_errors();
  static void on_crash(int signal);

  int output_;
  int error_;
  int held_error_;
  SignalActions crash_actions_;
};

/// The one hook that outlasts a run, for a run that has left shared data broken. If the process then crashes, or hangs
/// while it exits, it prints `message` and ends with status 1.
void report_crash_after_run(std::string_view message);

/// Empties the C and C++ libraries' buffers.
void flush_standard_streams();

}  // namespace tw::engine
