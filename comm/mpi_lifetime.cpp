#include "comm/mpi_lifetime.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "comm/heartbeat.hpp"
#include "comm/mpich_shutdown.hpp"
#include "comm/signal_shield.hpp"

namespace tw::comm {
namespace {

using namespace std::chrono_literals;

struct Shutdown {
  /// A child that the caller has forked must leave MPI alone.
  pid_t process = 0;
  std::chrono::seconds limit{0};
  bool in_run = false;
};
constinit Shutdown shutdown;

constinit bool is_linked_with_ucx = false;

/// An MPI that is linked with UCX has let it take the fault signals and SIGHUP by now, even under `nohup`.
[[gnu::constructor]] void take_signals_back_from_ucx() {
  void* const give_back = dlsym(RTLD_DEFAULT, "ucs_debug_disable_signals");
  is_linked_with_ucx = give_back != nullptr;
  if (is_linked_with_ucx) reinterpret_cast<void (*)()>(give_back)();
}

void end_mpi(int status, void* /*argument*/) {
  if (getpid() != shutdown.process || shutdown.in_run || mpi_has_ended()) return;
  static_cast<void>(std::fflush(stdout));
  const SignalShield shield;
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  // The other ranks may have work left after their last run, so no limit applies until they are here. A rank that has
  // failed does not wait so long: they may be waiting for it in a further run.
  try {
    MPI_Request request = MPI_REQUEST_NULL;
    if (status == 0) check_mpi(MPI_Ibarrier(MPI_COMM_WORLD, &request));
    await_all_ranks(request);
  } catch (const LinkFailure&) {
    // The deadline reports it.
  }
  std::jthread deadline;
  if (shutdown.limit > 0s) {
    const bool reports = rank == 0 && status == 0;
    deadline = exit_after(shutdown.limit, status != 0 ? status : kNetworkFailureStatus,
                          reports ? "error: the run is over, but MPI cannot reach all ranks to shut down\n" : "");
  }
  prepare_mpich_for_shutdown();
  MPI_Finalize();
}

}  // namespace

bool mpi_has_started() {
  int started = 0;
  MPI_Initialized(&started);
  return started != 0;
}

bool mpi_has_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

void start_mpi(int shutdown_seconds) {
  // A yield inside a poll would give away the core of a worker that has events to run.
  setenv("OMPI_MCA_mpi_yield_when_idle", "0", 1);
  // MPI may load UCX or PSM, which would take over the signals that contain a model's faults.
  // A UCX that is loaded already would warn of these, on standard output.
  if (!is_linked_with_ucx) {
    setenv("UCX_ERROR_SIGNALS", "", 1);
    setenv("UCX_DEBUG_SIGNO", "0", 1);
  }
  setenv("IPATH_NO_BACKTRACE", "1", 1);
  const SignalShield shield;
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  if (provided < MPI_THREAD_SERIALIZED) throw Unavailable("this MPI library does not support threads");
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  shutdown = {getpid(), std::chrono::seconds(shutdown_seconds)};
  on_exit(end_mpi, nullptr);
}

void note_run_has_begun() { shutdown.in_run = true; }
void note_run_is_over() { shutdown.in_run = false; }

void await_all_ranks(MPI_Request& request) {
  const auto start = std::chrono::steady_clock::now();
  for (int done = 0; check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE)), done == 0;) {
    pause_after(std::chrono::steady_clock::now() - start);
  }
}

std::jthread exit_after(std::chrono::seconds limit, int status, const char* message) {
  const SignalShield shield;
  return std::jthread([=](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock guard(mutex);
    if (std::condition_variable_any().wait_for(guard, stop, limit, [&] { return stop.stop_requested(); })) return;
    std::fputs(message, stderr);
    std::_Exit(status);
  });
}

}  // namespace tw::comm
