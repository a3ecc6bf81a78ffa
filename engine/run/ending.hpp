// Why a run ends. Every function is called by every rank together, in a pause, and gives the same on all.
#pragma once

#include "engine/job/collective.hpp"
#include "engine/run/simulate.hpp"
#include "engine/worker/worker_set.hpp"

namespace tw::engine {

struct Ending {
  Outcome outcome;
  Error error;
  bool out_of_memory = false;

  /// Whether `finish` is called.
  [[nodiscard]] bool is_regular() const { return outcome != Outcome::failed && !error; }
};

/// For a halt that is certain.
Ending ending_for(const Halt& halt, const RankState& rank);
/// Names the largest LPs.
Ending out_of_memory(const std::string& cause, const RankState& rank);
/// After a signal, or output that could not be written.
Ending interruption(const Job& job);
/// Once GVT has reached the end time.
Ending natural_end(const Job& job, WorkerSet& workers);

}  // namespace tw::engine
