// What the tester can do with one seed. Each ends the process through `fail_run` if it finds a fault.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string_view>

namespace tw::simulated {

/// How often the trials reached what they are meant to test.
struct Coverage {
  enum What {
    committed,
    rollbacks,
    abandoned,
    resumed,
    ticks,
    ipis,
    peek_hits,
    contained,
    migrations,
    steals,
    several_channels,
    overtaken,
    refusals,
    low_memory,
    shuffled,
    rank_migrations,
    pilots,
    folded,
    guessed,
    recoveries,
    recoveries_by_restart,
    out_of_memory,
    restarts,
    saved_at_times,
    failed,
    stopped,
    accepted,
    refused,
    turns,
    kKinds
  };
  static constexpr std::array<std::string_view, kKinds> kNames{"committed",
                                                               "rollbacks",
                                                               "abandoned",
                                                               "resumed",
                                                               "ticks",
                                                               "ipis",
                                                               "peek-hits",
                                                               "faults-contained",
                                                               "migrations",
                                                               "steals",
                                                               "runs-with-several-channels",
                                                               "packets-overtaken",
                                                               "credit-refused",
                                                               "low-memory-runs",
                                                               "shuffled-runs",
                                                               "rank-migrations",
                                                               "pilots",
                                                               "folded-runs",
                                                               "runs-with-safe-windows",
                                                               "recoveries",
                                                               "recoveries-by-restart",
                                                               "out-of-memory",
                                                               "resumed-runs",
                                                               "snapshots-at-a-time",
                                                               "failed-runs",
                                                               "stopped-runs",
                                                               "accepted",
                                                               "refused",
                                                               "turns"};

  std::array<std::uint64_t, kKinds> counts{};
};

struct Trial {
  std::uint64_t seed;
  /// For snapshots.
  std::filesystem::path folder;
  bool verbose;
  Coverage& coverage;
};

/// A generated model on a simulated cluster.
void try_cluster(const Trial& trial);
/// A generated model on real threads and signals, with a migration at every GVT round.
void try_threads(const Trial& trial);
/// Damaged packets, and damaged snapshots whose checksums are right.
void try_wire(const Trial& trial);
void try_snapshot(const Trial& trial);

}  // namespace tw::simulated
