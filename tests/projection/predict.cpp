// Runs one workload on a simulated machine, and prints its figures as JSON. docs/projections.md lists the inputs.
#include "engine/job/exit_status.hpp"
#include "tests/engine/null_sink.hpp"
#include "tests/heap_in_use.hpp"
#include "tests/projection/figures.hpp"
#include "tests/projection/machine_inputs.hpp"
#include "tests/projection/workloads.hpp"
#include "tests/simulated/machine/machine.hpp"

namespace tw::projection {
namespace {

/// What the steps of a run show.
struct Watch {
  /// The last rank is the furthest from the top of the reduction.
  void see_step(int rank, const engine::Rank& its) {
    const engine::RankState& rank_state = its.state();
    if (rank == 0) rounds = its.gvt_rounds();
    peak_budget_bytes = std::max(peak_budget_bytes, rank_state.budget.used());
    active_workers = rank_state.active_threads();
    engine::GvtResult result;
    if (rank + 1 != rank_state.job.cluster.size() || !rank_state.gvt_result.read(results_seen, result)) return;
    meter.round_ended(result.gvt.time, simulated::Scheduler::running()->now_ns());
    if (result.pause == 0) return;
    const auto heap = tw::tests::heap_in_use();
    final_heap_bytes = heap.small_bytes + heap.mapped_bytes;
  }

  GvtMeter meter;
  std::uint64_t rounds = 0;
  std::uint64_t results_seen = 0;
  std::uint64_t peak_budget_bytes = 0;
  int active_workers = 0;
  /// Of all ranks, and of the simulated machine itself.
  std::size_t final_heap_bytes = 0;
};

void print_figures(const simulated::MachineReport& report, Watch& watch) {
  const engine::Result& result = report.ranks.front().result;
  std::uint64_t packets = 0;
  std::uint64_t token_packets = 0;
  std::uint64_t most_token_packets = 0;
  for (const simulated::RankReport& rank : report.ranks) {
    packets += rank.traffic.packets;
    token_packets += rank.traffic.urgent_packets;
    most_token_packets = std::max(most_token_packets, rank.traffic.urgent_packets);
  }
  begin_figures(result);
  put("suspended", result.counts.suspended);
  put("ticks", result.counts.ticks);
  put("ipis_sent", result.counts.ipis_sent);
  put("migrations", result.counts.migrations);
  put("steals", result.counts.steals);
  put("active_workers", watch.active_workers);
  std::int64_t awake_ns = 0;
  for (const engine::WorkerTime& worker : result.profile.workers) awake_ns += worker.busy_ns + worker.waiting_ns;
  put("awake_seconds", static_cast<double>(awake_ns) * 1e-9);
  put("gvt_rounds", watch.rounds);
  put("gvt_latency_us", watch.meter.mean_latency_ns() / 1e3);
  put("packets", packets);
  put("token_packets", token_packets);
  put("most_token_packets", most_token_packets);
  put("peak_budget_bytes", watch.peak_budget_bytes);
  put("final_heap_bytes", watch.final_heap_bytes);
  end_figures();
}

void predict(Inputs inputs) {
  const simulated::Machine machine = read_machine(inputs);
  engine::Settings settings = read_settings(inputs);
  settings.seed = machine.seed;
  Watch watch;
  detail::Population population;
  Model model{population};
  add_workload(model, inputs, watch.meter);
  inputs.check_all_taken();

  engine::test::NullSink sink;
  const std::atomic<int> signal{0};
  simulated::Probes probes;
  probes.before_run = [&](int /*rank*/, engine::Rank& /*its*/) { watch.results_seen = 0; };
  probes.after_step = [&](int rank, const engine::Rank& its) { watch.see_step(rank, its); };
  const simulated::MachineReport report = simulated::run_machine(
      machine,
      [&](comm::Cluster& cluster) { return engine::Job{settings, population, 0, 0, 0, false, cluster, sink, signal}; },
      probes);
  const engine::Result& result = report.ranks.front().result;
  if (result.status != engine::kStatusDone) simulated::fail_run(result.message);
  print_figures(report, watch);
}

}  // namespace
}  // namespace tw::projection

int main(int argc, char** argv) {
  try {
    tw::projection::predict(tw::projection::Inputs{{argv + 1, argv + argc}});
  } catch (const tw::InputError& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return tw::engine::kStatusBadInput;
  }
}
