#include "engine/run/simulate.hpp"

#include "engine/output/background_sink.hpp"
#include "engine/run/process_hooks.hpp"
#include "engine/run/rank_run.hpp"
#include "engine/run/shared_data_monitor.hpp"
#include "engine/run/threads.hpp"

namespace tw::engine {
namespace {

/// The module may take one thread and yet refuse a later one, at its limit or that on open files.
std::unique_ptr<ThreadPool> start_thread_pool(const Settings& settings,
                                              std::unique_ptr<preempt::Interrupter>& interrupter) {
  try {
    return start_threads(settings, *interrupter);
  } catch (const preempt::Unavailable&) {
    if (settings.interrupts != preempt::InterrupterKind::automatic) throw;
  }
  interrupter = preempt::make_interrupter(preempt::InterrupterKind::signal);
  return start_threads(settings, *interrupter);
}

}  // namespace

Result simulate(const Job& job) {
  // The transports come first: their libraries install signal handlers, and ours must be the last.
  const std::vector<std::unique_ptr<comm::Transport>> transports = connect_channels(job);

  std::unique_ptr<comm::Doorbells> doorbells;
  if (!transports.empty()) doorbells = comm::Doorbells::join(job.cluster);

  const HandlerHooks hooks{job.settings.threads};
  nic::SteadyClock clock;
  std::optional<BackgroundSink> background;
  std::optional<Job> rank_job;
  std::unique_ptr<preempt::Interrupter> interrupter;
  std::unique_ptr<SharedDataMonitor> monitor;
  std::unique_ptr<ThreadPool> thread_pool;
  Error error;
  try {
    rank_job.emplace(job.writing_to(job.cluster.rank() == 0 ? background.emplace(job.sink) : job.sink));
    interrupter = preempt::make_interrupter(job.settings.interrupts);
    thread_pool = start_thread_pool(job.settings, interrupter);
    monitor = std::make_unique<SharedDataMonitor>(*rank_job, *thread_pool);
  } catch (...) {
    error = setup_error(job);
  }

  Result result;
  if (const Error first = first_error(job.cluster, error)) {
    result = failed_result(job, first);
  } else {
    RankParts parts{clock, *thread_pool, transports, plan_preemption(job.settings, *interrupter)};
    parts.preemption.escalation.doorbells = doorbells.get();
    parts.monitor = monitor.get();
    result = run_placements(*rank_job, parts);
    result.exit_hazard = monitor->exit_hazard();
  }
  result.interrupts = interrupter && job.settings.sync != Sync::sequential ? interrupter->name() : "none";
  for (const std::unique_ptr<comm::Transport>& transport : transports) transport->close();
  return result;
}

}  // namespace tw::engine
