// One rank's part of a whole run, over all its placements.
#pragma once

#include "engine/run/rank.hpp"

namespace tw::engine {

struct RankParts {
  nic::Clock& clock;
  ThreadPool& threads;
  Transports transports;
  PreemptionPlan preemption;
  /// For tests: sees each Rank before it runs.
  std::function<void(Rank&)> on_placement = {};
  SharedDataMonitor* monitor = nullptr;
};

/// By every rank together. Gives none where there is one rank. Throws comm::Unavailable.
std::vector<std::unique_ptr<comm::Transport>> connect_channels(const Job& job);

/// The error for an exception that setting a run up has thrown, which must be the one being handled. Throws any other.
Error setup_error(const Job& job);
/// The result of a run that could not be set up.
Result failed_result(const Job& job, const Error& error);

/// By every rank together. Makes a Rank for each placement in turn, until one of them ends the run.
Result run_placements(const Job& job, const RankParts& parts);

}  // namespace tw::engine
