// All that the engine is given to simulate.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "comm/cluster.hpp"
#include "engine/job/output_sink.hpp"
#include "engine/job/settings.hpp"
#include "engine/lp/population.hpp"

namespace tw::engine {

struct TrackPlan;

/// Something that must be the same on every rank, or in a run that resumes a snapshot as in the run that saved it.
struct Fact {
  std::string what;
  std::string value;
  /// An option at its default, which a rebuilt program may have gained.
  bool may_be_new = false;
  /// A branch may differ from its parent in it.
  bool branchable = false;
};

/// The name of the fact that gives the content of an input file.
inline std::string checksum_fact(const std::filesystem::path& file) {
  return "the checksum of " + file.lexically_normal().string();
}

struct Job {
  const Settings& settings;
  const detail::Population& population;
  std::uint32_t counters;
  std::uint32_t tallies;
  std::uint32_t tables;
  /// Whether table rows go anywhere. If not, they are not even formatted.
  bool keep_rows;
  comm::Cluster& cluster;
  OutputSink& sink;
  /// The number of the signal that asks this rank to end (SIGINT, SIGTERM, SIGHUP) or to save and end (SIGUSR1), or 0.
  const std::atomic<int>& signal;
  std::vector<Fact> identity = {};
  /// Null where the model has no level, histogram or series.
  const TrackPlan* tracks = nullptr;

  [[nodiscard]] Job writing_to(OutputSink& other) const {
    return {settings, population, counters, tallies, tables, keep_rows, cluster, other, signal, identity, tracks};
  }
};

/// The same however the build function split its calls of `add`. Snapshots hold it, so it never changes.
std::uint64_t hash_of_lp_types(const detail::Population& population);
/// Of their names, sizes and numbers, which are how they travel between ranks.
std::uint64_t hash_of_event_types();

}  // namespace tw::engine
