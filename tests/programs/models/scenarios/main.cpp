#include "scenario.hpp"

int main(int argc, char** argv) {
  Scenarios scenarios;
  for (const auto group : {order_scenarios, state_scenarios, payload_scenarios, output_scenarios, fault_scenarios,
                           accident_scenarios, idiom_scenarios, stream_scenarios}) {
    scenarios.merge(group());
  }

  tw::Simulation sim{"scenarios", "Corners of the model API"};
  std::string name;
  Setup setup;
  int more_tallies = 0;
  sim.option("--scenario", name, "The model to run");
  sim.option("--variant", setup.variant, "Which form of the scenario");
  sim.option("--place", setup.place, "Where a fault happens");
  sim.option("--lps", setup.lps, "Number of LPs");
  sim.option("--size", setup.size, "How much of what the scenario does");
  sim.option("--more-tallies", more_tallies, "Tallies to declare beside the one that all scenarios have");
  setup.counted = sim.counter("counted", "What the scenario counts");
  setup.observed = sim.tally("observed", "What the scenario observes");
  setup.rows = sim.table<tw::LpId, double, std::string_view>("rows", {"who", "when", "what"});
  return sim.run(argc, argv, [&](tw::Model& model) {
    if (!scenarios.contains(name)) throw tw::InputError("there is no scenario named " + name);
    for (int i = 0; i < more_tallies; ++i) setup.more_tallies.push_back(sim.tally(fmt::format("tally-{}", i), ""));
    scenarios.at(name)(model, setup);
  });
}
