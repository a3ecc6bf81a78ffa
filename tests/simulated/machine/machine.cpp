#include "tests/simulated/machine/machine.hpp"

#include "tests/simulated/machine/bells.hpp"
#include "tests/simulated/machine/node.hpp"

namespace tw::simulated {
namespace {

void run_rank(Site& site, Endpoint& endpoint, std::deque<Bell>& bells, const engine::Job& job, const Probes& probes,
              RankReport& report) {
  const int index = endpoint.rank();
  Node node{site, job.settings};
  engine::PreemptionPlan preemption = engine::plan_preemption(job.settings, node);
  std::optional<Bells> doorbells;
  if (bells.size() > 1) preemption.escalation.doorbells = &doorbells.emplace(site.scheduler, site.costs, bells, index);
  const auto on_placement = [&](engine::Rank& rank) {
    if (report.unreleased_bytes != 0) fail_run("a placement left memory charged to its budget");
    rank.audit_memory(report.unreleased_bytes);
    if (probes.after_step) node.after_step = [&] { probes.after_step(index, rank); };
    if (probes.before_run) probes.before_run(index, rank);
  };
  if (probes.before_receiving) endpoint.inspect = std::bind_front(probes.before_receiving, index);
  const std::vector<std::unique_ptr<comm::Transport>> transports = engine::connect_channels(job);
  report.result = engine::run_placements(job, {node, node, transports, preemption, on_placement});
}

}  // namespace

MachineReport run_machine(const Machine& machine, const std::function<engine::Job(comm::Cluster&)>& job_for,
                          const Probes& probes) {
  Scheduler scheduler{machine.seed, machine.most_turns};
  Site site{scheduler, machine.costs, machine.faults};
  std::deque<Endpoint> endpoints;
  std::deque<Bell> bells(machine.one_host ? static_cast<std::size_t>(machine.ranks) : 0);
  MachineReport report;
  report.ranks.resize(static_cast<std::size_t>(machine.ranks));
  for (RankReport& its : report.ranks) {
    Endpoint& endpoint =
        endpoints.emplace_back(scheduler, machine.costs, machine.faults, endpoints, static_cast<int>(endpoints.size()));
    scheduler.start([&] { run_rank(site, endpoint, bells, job_for(endpoint), probes, its); }, endpoint.rank());
  }

  const std::int64_t start_ns = scheduler.now_ns();
  scheduler.run();
  std::uint64_t undelivered = 0;
  for (const Endpoint& endpoint : endpoints) {
    const Traffic& traffic = report.ranks[static_cast<std::size_t>(endpoint.rank())].traffic = endpoint.traffic();
    undelivered += traffic.packets - traffic.delivered_packets + (endpoint.awaits_collectives() ? 1 : 0);
  }
  if (undelivered != 0) fail_run("the run ended with a message on its way");
  report.elapsed_ns = scheduler.now_ns() - start_ns;
  report.turns = scheduler.turns();
  return report;
}

}  // namespace tw::simulated
