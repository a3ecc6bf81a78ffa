#include <tw/simulation.hpp>
#include <tw/usage.hpp>

namespace tw {

Usage::Usage(Simulation& sim, const std::string& name)
    : in_use_(sim.level(name + ".in_use", "Servers, items or amount held")),
      capacity_(sim.level(name + ".capacity", "The most that can be in use")),
      queue_(sim.level(name + ".queue", "Requests that wait")),
      wait_(sim.tally(name + ".wait", "Time until a request was met")),
      gave_up_(sim.counter(name + ".gave_up", "Requests whose patience ran out")),
      declared_(true) {
  sim.ratio(name + ".utilization", "The share of the capacity that is in use", in_use_, capacity_);
}

}  // namespace tw
