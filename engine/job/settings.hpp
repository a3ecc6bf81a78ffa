// The engine's options, checked, with every default that depends on the host filled in.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <vector>

#include "comm/transport.hpp"
#include "engine/job/checkpoint_mode.hpp"
#include "engine/job/host_share.hpp"
#include "engine/job/selection.hpp"
#include "engine/lp/placement.hpp"
#include "preempt/interrupter.hpp"

namespace tw::engine {

enum class Sync { optimistic, sequential };
enum class Preempt { automatic, off, poll, tick, ipi };
/// Whether the progress thread has a core of its own.
enum class Progress { dedicated, shared };

struct Settings {
  double end_time = std::numeric_limits<double>::infinity();
  double warmup = 0;
  std::uint64_t seed = 1;

  Sync sync = Sync::optimistic;
  int threads = 1;
  Progress progress = Progress::shared;
  /// The workers of all ranks on this host outnumber the cores that they may use, so none may spin.
  bool oversubscribed = false;
  /// The CPU to pin each worker to, and the NUMA node of that CPU; both empty where workers are not pinned.
  std::vector<int> worker_cpus;
  std::vector<int> worker_nodes;
  comm::TransportKind transport = comm::TransportKind::mpi;
  /// How many transports each rank has open to the others.
  int channels = 1;
  std::uint64_t memory_limit_bytes = std::numeric_limits<std::uint64_t>::max();

  Preempt preempt = Preempt::automatic;
  preempt::InterrupterKind interrupts = preempt::InterrupterKind::automatic;
  /// Where empty, the interrupter's own figures are used.
  std::optional<double> tick_us;
  std::optional<double> ipi_latency_us;
  double tick_alpha = 0;
  double ipi_beta = 1;

  CheckpointMode checkpoint = CheckpointMode::automatic;
  /// Events between an LP's checkpoints; 0 adapts.
  std::uint32_t checkpoint_interval = 0;

  bool safe_window = true;

  bool load_sharing = true;
  /// One that the user gave. Unless it is the default, LPs start there, and stay on their ranks.
  Placement placement;
  /// Whether the result is to say where each LP ended.
  bool reports_placement = false;
  HostShare host;
  /// Whether state and mail are put on the node of the worker that reads them, where there are several nodes.
  bool numa = true;
  /// With none, pages stay where they were first put.
  int numa_daemons = 1;
  double numa_period_seconds = 1;

  std::filesystem::path snapshot_dir;
  /// 0 saves only on SIGUSR1.
  double snapshot_every_seconds = 0;
  /// The run saves once all events before this time have run, and never after that.
  std::optional<double> snapshot_at;
  /// Of `--resume`, or of `--branch` if `branches`.
  std::filesystem::path resume_dir;
  bool branches = false;
  /// Where the tables go, if anywhere.
  std::filesystem::path tables_dir;

  /// Whether to look for shared data that handlers have changed. That includes the calling thread's stack from
  /// `caller_frame` up, unless it is null.
  bool watch_shared_data = false;
  const void* caller_frame = nullptr;
  /// Nothing is watched, and the caller goes on afterwards: the LPs' memory and references end with the run, so
  /// `finish` allocates from the system's heap.
  bool releases_lps = false;
  /// With `releases_lps`: other threads of the caller may be using its heap, so only what the build function allocated
  /// is searched for reference counts.
  bool caller_has_threads = false;

  /// Only in a sequential run with full checkpoints.
  bool check = false;
  bool trace = false;
  bool timeline = false;
  Selection chosen;

  /// A mode that was asked for by name is never replaced, not even by a faster one.
  [[nodiscard]] bool names_checkpoints() const {
    return checkpoint != CheckpointMode::automatic || checkpoint_interval != 0;
  }
  [[nodiscard]] bool allows_safe_windows() const {
    return safe_window && sync == Sync::optimistic && preempt == Preempt::automatic && !names_checkpoints();
  }
  [[nodiscard]] bool sees_every_event() const { return trace || timeline; }
};

}  // namespace tw::engine
