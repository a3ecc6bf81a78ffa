#include "engine/run/phase.hpp"

namespace tw::engine {

std::optional<Ending> run_phase(const RankState& rank, WorkerSet& workers, OrderedWriter& writer,
                                const std::function<PhaseResult(LpWalker&)>& phase) {
  std::vector<PhaseResult> results(workers.size());
  const std::optional<Halt> halt = workers.least_halt([&](Worker& worker) {
    return (results[static_cast<std::size_t>(worker.index())] = phase(worker.walker())).halt;
  });

  std::string records;
  bool stopping = false;
  for (PhaseResult& result : results) {
    for (const auto& [lp, effect] : result.effects) {
      if (!halt || lp < halt->lp) workers.all().front()->records().totals.apply({&effect, 1});
    }
    const OutputBatch output = std::move(result.output);
    records.append(reinterpret_cast<const char*>(output.records.data()), output.records.size());
    stopping = stopping || result.stopping;
  }

  comm::Cluster& cluster = rank.job.cluster;
  records =
      combine_on_rank_0(cluster, std::move(records), [](std::string& all, const std::string& more) { all += more; });
  if (cluster.rank() == 0) {
    const auto bytes = std::as_bytes(std::span{records});
    writer.add({bytes.begin(), bytes.end()});
    writer.release_and_wait(halt ? halt->key : kLastKey);
    writer.discard();
  }

  if (halt) return ending_for(*halt, rank);
  if (!combine(cluster, stopping, [](bool& any, bool more) { any = any || more; })) return std::nullopt;
  return Ending{Outcome::stopped, {}};
}

}  // namespace tw::engine
