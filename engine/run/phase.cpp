#include "engine/run/phase.hpp"

#include "engine/run/spooled_output.hpp"

namespace tw::engine {

std::optional<Ending> run_phase(const RankState& rank, WorkerSet& workers, OrderedWriter& writer,
                                const std::function<PhaseResult(LpWalker&)>& phase) {
  std::vector<PhaseResult> results(workers.size());
  const std::optional<Halt> halt = workers.least_halt([&](Worker& worker) {
    return (results[static_cast<std::size_t>(worker.index())] = phase(worker.walker())).halt;
  });

  comm::Cluster& cluster = rank.job.cluster;
  const Error unwritten = commit_spooled_output(cluster, workers, writer, halt ? halt->key : kLastKey);
  if (halt) return ending_for(*halt, rank);
  if (unwritten) return Ending{Outcome::failed, unwritten};
  const bool stopping = std::ranges::any_of(results, &PhaseResult::stopping);
  if (!combine(cluster, stopping, [](bool& any, bool more) { any = any || more; })) return std::nullopt;
  return Ending{Outcome::stopped, {}};
}

}  // namespace tw::engine
