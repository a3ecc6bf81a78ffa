// Models that are written as processes. --model picks one.
#include <map>
#include <string>

#include "misuse.hpp"
#include "queues.hpp"
#include "stories.hpp"
#include "workshop.hpp"

template <class Lp>
void populate(tw::Model& model, const Setup& setup) {
  model.add<Lp>(setup.lps, setup);
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(tw::Model&, const Setup&)> models{
      {"stories", populate<Stories>},          {"misuse", populate<Misuser>},
      {"saveable", populate<Saveable<false>>}, {"movable", populate<Saveable<true>>},
      {"finite", populate<FiniteQueue>},       {"preemptive", populate<PreemptiveQueue>},
      {"jackson", populate<JacksonNode>},      {"dormitory", populate<Dormitory>},
      {"workshop", populate<Workshop>}};

  tw::Simulation sim{"processes", "Processes and resources"};
  std::string name;
  Setup setup;
  sim.option("--model", name, "The model to run");
  sim.option("--variant", setup.variant, "Which form of the model");
  sim.option("--lps", setup.lps, "Number of LPs");
  sim.option("--size", setup.size, "How much of what the model does");
  sim.option("--delay", setup.delay, "The least delay");
  setup.usage = tw::Usage{sim, "usage"};
  setup.stay = sim.tally("stay", "Time in a queue and in service, by class or node", {"0", "1", "2"});
  setup.present = sim.level("present", "Customers who wait or are served");
  setup.arrived = sim.counter("arrived", "Customers who came");
  setup.lost = sim.counter("lost", "Customers who were turned away or interrupted");
  return sim.run(argc, argv, [&](tw::Model& model) { models.at(name)(model, setup); });
}
