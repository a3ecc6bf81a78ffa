// A personal communication system: mobile calls on a map of hexagonal cells.
#include <cstdint>
#include <string>
#include <tw/tw.hpp>

#include "region.hpp"
#include "setup.hpp"

namespace pcs {

struct Preset {
  Parameters parameters;
  tw::Time end_time;
};

Preset preset_named(const std::string& name) {
  // Cells, cells in each LP, channels, utilization, call duration, residence, fading period, joint power; end time.
  if (name == "time-sharing") return {{1024, 1, 1000, 0.5, 120, {300}, 10, false}, 20};
  if (name == "ipi") return {{48, 1, 1000, 0.6, 300, {120}, 10, false}, 300};
  if (name == "myrinet-long") return {{50, 25, 100, 0.5, 120, {180, 1800}, 60, true}, 1500};
  return {{200, 25, 100, 0.5, 120, {180, 1800}, 60, false}, 9000};
}

/// Fills in whatever the user did not give.
void apply(const Preset& preset, tw::Simulation& sim, Parameters& chosen) {
  const auto fill = [&](const char* flag, auto member) {
    if (!sim.given(flag)) chosen.*member = preset.parameters.*member;
  };
  fill("--cells", &Parameters::cells);
  fill("--cells-per-lp", &Parameters::cells_per_lp);
  fill("--channels", &Parameters::channels);
  fill("--utilization", &Parameters::utilization);
  fill("--call-duration", &Parameters::call_duration);
  fill("--residence", &Parameters::residence);
  fill("--fading-period", &Parameters::fading_period);
  fill("--joint-power", &Parameters::joint_power);
  sim.default_end_time(preset.end_time);
}

void declare_options(tw::Simulation& sim, Parameters& chosen) {
  sim.option("--cells", chosen.cells, "Number of cells").between(1, 100'000'000);
  sim.option("--cells-per-lp", chosen.cells_per_lp, "Cells that one LP simulates").at_least(1);
  sim.option("--channels", chosen.channels, "Channels of each cell").between(1, 1'000'000);
  sim.option("--utilization", chosen.utilization, "Offered load over channels").between(0, 1000).branchable();
  sim.option("--call-duration", chosen.call_duration, "Mean seconds of a call")
      .positive()
      .between(0, 1e12)
      .branchable();
  sim.option("--residence", chosen.residence, "Mean seconds in a cell, for each mobility class; inf never moves")
      .positive();
  sim.option("--fading-period", chosen.fading_period, "Seconds between updates of fading and power; inf for none")
      .positive();
  sim.option("--joint-power", chosen.joint_power, "Each set-up finds the powers of all the cell's calls");
}

void declare_results(tw::Simulation& sim, Setup& setup) {
  setup.calls = sim.counter("calls", "New calls, blocked ones too");
  setup.blocked = sim.counter("blocked", "New calls that found no channel");
  setup.handoffs = sim.counter("handoffs", "Attempts to move a call to another cell");
  setup.dropped = sim.counter("dropped", "Hand-offs that found no channel");
  setup.completed = sim.counter("completed", "Calls that ran to their end");
  setup.outages = sim.counter("outages", "Set-ups whose SINR was below the threshold");
  setup.power_mw = sim.tally("power_mw", "A mobile's power at each set-up");
  setup.sinr_db = sim.tally("sinr_db", "SINR at each set-up");
  using Count = std::uint64_t;
  setup.table = sim.table<CellId, Count, Count, Count, Count, Count, std::uint32_t>(
      "cells", {"cell", "calls", "blocked", "handoffs", "dropped", "completed", "busy"});
}

void declare_series(tw::Simulation& sim, const Setup& setup, tw::Time period) {
  for (const tw::Counter each :
       {setup.calls, setup.blocked, setup.handoffs, setup.dropped, setup.completed, setup.outages}) {
    sim.series(each, period);
  }
  for (const tw::Tally each : {setup.power_mw, setup.sinr_db}) sim.series(each, period);
}

}  // namespace pcs

int main(int argc, char** argv) {
  tw::Simulation sim{"pcs", "A mobile network of hexagonal cells, with hand-offs and power control"};
  std::string preset = "myrinet";
  pcs::Setup setup{};
  static_cast<pcs::Parameters&>(setup) = pcs::preset_named(preset).parameters;
  sim.option("--preset", preset, "Defaults of the other options")
      .one_of({"myrinet", "myrinet-long", "time-sharing", "ipi"});
  sim.default_end_time(pcs::preset_named(preset).end_time);
  pcs::declare_options(sim, setup);
  tw::Time series_period = 0;
  sim.option("--series-period", series_period, "Also report each result in periods of this many seconds; 0 for none")
      .between(0, 1e12);
  pcs::declare_results(sim, setup);

  return sim.run(argc, argv, [&](tw::Model& model) {
    pcs::apply(pcs::preset_named(preset), sim, setup);
    if (setup.residence.empty()) throw tw::InputError("--residence needs at least one value");
    if (series_period > 0) pcs::declare_series(sim, setup, series_period);
    setup.map = tw::Topology::hexagons(setup.cells);
    setup.warmup = sim.warmup();
    for (const tw::Time residence : setup.residence) setup.load.push_back(pcs::steady_load(setup, residence));
    model.add<pcs::Region>(setup.lp_of(setup.cells - 1) + 1, setup);
  });
}
