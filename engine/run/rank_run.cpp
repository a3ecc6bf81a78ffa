#include "engine/run/rank_run.hpp"

#include <system_error>

#include "engine/job/exit_status.hpp"

namespace tw::engine {

std::vector<std::unique_ptr<comm::Transport>> connect_channels(const Job& job) {
  std::vector<std::unique_ptr<comm::Transport>> transports;
  for (int channel = 0; job.cluster.size() > 1 && channel < job.settings.channels; ++channel)
    transports.push_back(job.cluster.connect(job.settings.transport));
  return transports;
}

Error setup_error(const Job& job) {
  try {
    throw;
  } catch (const preempt::Unavailable& exception) {
    return {kStatusBadInput, exception.what()};
  } catch (const InputError& exception) {
    return {kStatusBadInput, exception.what()};
  } catch (const std::bad_alloc&) {
    return {kStatusNoResource, fmt::format("out of memory: no room to start {} workers for {} LPs (see --memory-limit)",
                                           job.settings.threads, job.population.size())};
  } catch (const std::system_error& exception) {
    return {kStatusNoResource, fmt::format("cannot start {} workers: {}", job.settings.threads, exception.what())};
  }
}

Result failed_result(const Job& job, const Error& error) {
  Result result;
  result.outcome = Outcome::failed;
  result.status = error.status;
  result.message = error.message;
  result.statistics = Statistics{job.counters, job.tallies};
  result.profile.progress.emplace_back();
  return result;
}

Result run_placements(const Job& job, const RankParts& parts) {
  Carryover carryover{job, parts.clock, parts.threads};
  carryover.monitor = parts.monitor;
  while (true) {
    std::unique_ptr<Rank> rank;
    Error error;
    try {
      rank = std::make_unique<Rank>(job, carryover, parts.clock, parts.threads, parts.transports, parts.preemption);
    } catch (...) {
      error = setup_error(job);
    }
    if (const Error first = first_error(job.cluster, error)) {
      std::optional<PlacementChange> blocks = carryover.placer.last_resort();
      if (!blocks || first.status != kStatusNoResource || carryover.arrival == MoveKind::migration)
        return failed_result(job, first);
      carryover.placer.adopt(std::move(*blocks));
      continue;
    }
    if (parts.on_placement) parts.on_placement(*rank);
    if (std::optional<Result> result = rank->run()) return std::move(*result);
  }
}

}  // namespace tw::engine
