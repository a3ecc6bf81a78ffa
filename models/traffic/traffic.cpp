// Single cars on a road network: the options, and the model that they describe.
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <tw/tw.hpp>
#include <utility>

#include "input/readers.hpp"
#include "italy.hpp"
#include "site.hpp"

namespace traffic {
namespace {

struct Scenario {
  std::string preset = "balanced";
  std::filesystem::path network;
  std::filesystem::path trips;
  std::string length_unit;
  std::string time_unit;
  std::string speed_unit;
  double demand_scale = 1;
  double segment_km = 0;
  double arrival_gap = 60;
};

struct Preset {
  double segment_km;
  double accident_rate;
  bool by_city_size;
  double days;
};

constexpr Preset kBalanced{.segment_km = 0, .accident_rate = 0.002, .by_city_size = false, .days = 80};
constexpr Preset kUnbalanced{.segment_km = 10.75, .accident_rate = 2, .by_city_size = true, .days = 6};
constexpr double kDayS = 24 * kHourS;
constexpr double kLongestS = 1e9;

void declare_options(tw::Simulation& sim, Scenario& scenario, Driving& driving) {
  sim.option("--preset", scenario.preset, "A set-up of the built-in Italian motorways, whose distances are approximate")
      .one_of({"balanced", "unbalanced"});
  sim.option("--network", scenario.network, "A TNTP _net.tntp file or a GMNS folder");
  sim.option("--trips", scenario.trips,
             "Trips an hour between zones: a TNTP file, or a CSV of origin, destination, volume");
  sim.option("--length-unit", scenario.length_unit, "Of the network's lengths; by default that of config.csv, else mi")
      .one_of({"km", "m", "mi", "ft"});
  sim.option("--time-unit", scenario.time_unit, "Of the network's free-flow times; by default min")
      .one_of({"min", "h", "s"});
  sim.option("--speed-unit", scenario.speed_unit,
             "Of GMNS speeds; by default that of config.csv, else as the lengths suggest")
      .one_of({"km/h", "mph", "m/s"});
  sim.option("--demand-scale", scenario.demand_scale, "Multiplies the rate at which cars enter")
      .between(0, 1e9)
      .branchable();
  sim.option("--segment-km", scenario.segment_km, "Split longer links into equal segments; 0 splits none")
      .between(0, 1e9);
  sim.option("--arrival-gap", scenario.arrival_gap, "Without --trips: mean seconds between cars at a junction")
      .positive()
      .branchable();
  sim.option("--arrival-stages", driving.arrival_stages, "Stages of the Erlang gaps; 1 gives Poisson arrivals")
      .between(1, 1000)
      .branchable();
  sim.option("--leave-chance", driving.leave_chance, "Without --trips: the chance that a car leaves at a junction")
      .between(0.001, 1)
      .branchable();
  sim.option("--speed-spread", driving.speed_spread, "Standard deviation of speed, as a share of the link's")
      .between(0, 1)
      .branchable();
  sim.option("--accident-rate", driving.accident_rate, "Accidents in 1000 hours of driving on a half-full road")
      .between(0, 1e9)
      .branchable();
  sim.option("--accident-time", driving.accident_time, "Mean seconds that an accident blocks a segment")
      .between(0, kLongestS)
      .branchable();
  sim.option("--stop-rate", driving.stop_rate, "Stops in an hour of driving").between(0, 1e9).branchable();
  sim.option("--stop-time", driving.stop_time, "Mean seconds that a stop lasts").between(0, kLongestS).branchable();
  sim.option("--free-flow", driving.free_flow, "No speed variation, slowdowns, accidents or stops").branchable();
}

void declare_results(tw::Simulation& sim, Setup& setup) {
  setup.trips_started = sim.counter("trips_started", "Cars that entered");
  setup.trips_completed = sim.counter("trips_completed", "Cars that left");
  setup.trips_unreachable = sim.counter("trips_unreachable", "Trips not made for lack of a route");
  setup.cars_on_road = sim.counter("cars_on_road", "Cars still driving at the end");
  setup.accidents = sim.counter("accidents", "Accidents that blocked a segment");
  setup.stops = sim.counter("stops", "Stops that drivers made");
  setup.travel_time = sim.tally("travel_time", "Seconds that a completed trip took");
  using Text = std::string_view;
  setup.links = sim.table<Text, Text, Text, Text, double, std::uint64_t, double, Text, Text>(
      "links", {"link_id", "from_node_id", "to_node_id", "name", "length_km", "cars", "flow_per_hour", "mean_speed_kmh",
                "mean_time_s"});
}

TextFile read_input(tw::Simulation& sim, const std::string& path) {
  sim.input(path);
  return TextFile::read(path);
}

Network choose_network(tw::Simulation& sim, Scenario& scenario, Driving& driving, Warnings& warnings) {
  if (sim.given("--network")) {
    if (sim.given("--preset")) refuse("--preset sets up the built-in network, so it cannot go with --network");
    if (scenario.network.empty()) refuse("--network names no file");
    scenario.preset.clear();
    sim.default_end_time(kHourS);
    const Units units{length_unit_m(scenario.length_unit), time_unit_s(scenario.time_unit),
                      speed_unit_mps(scenario.speed_unit)};
    return read_network(scenario.network, std::bind_front(read_input, std::ref(sim)), units, warnings);
  }
  for (const char* flag : {"--length-unit", "--time-unit", "--speed-unit"}) {
    if (sim.given(flag)) warnings.push_back(fmt::format("{} has no effect without --network", flag));
  }
  const Preset& preset = scenario.preset == "balanced" ? kBalanced : kUnbalanced;
  if (!sim.given("--segment-km")) scenario.segment_km = preset.segment_km;
  if (!sim.given("--accident-rate")) driving.accident_rate = preset.accident_rate;
  sim.default_end_time(preset.days * kDayS);
  return italian_motorways(preset.by_city_size);
}

RoadMap lay_out(tw::Simulation& sim, const Scenario& scenario, Network network, Warnings& warnings) {
  const double segment_m = scenario.segment_km * 1000;
  if (!sim.given("--trips")) return {std::move(network), segment_m, scenario.arrival_gap / scenario.demand_scale};
  if (scenario.trips.empty()) refuse("--trips names no file");
  for (const char* flag : {"--arrival-gap", "--leave-chance"}) {
    if (sim.given(flag)) warnings.push_back(fmt::format("{} has no effect with --trips", flag));
  }
  Demand demand = read_demand(read_input(sim, scenario.trips), network, warnings);
  if (demand.empty()) warnings.push_back(fmt::format("{}: no trip joins two different zones", scenario.trips.native()));
  for (Flow& flow : demand) flow.per_hour *= scenario.demand_scale;
  return {std::move(network), segment_m, demand, warnings};
}

}  // namespace
}  // namespace traffic

int main(int argc, char** argv) {
  tw::Simulation sim{"traffic", "Single cars on a road network. Time is in seconds"};
  traffic::Scenario scenario;
  traffic::Setup setup;
  traffic::declare_options(sim, scenario, setup.driving);
  traffic::declare_results(sim, setup);
  sim.default_end_time(traffic::kBalanced.days * traffic::kDayS);  // For --help.
  return sim.run(argc, argv, [&](tw::Model& model) {
    traffic::Warnings warnings;
    traffic::Network network = traffic::choose_network(sim, scenario, setup.driving, warnings);
    setup.map = std::make_shared<traffic::RoadMap>(traffic::lay_out(sim, scenario, std::move(network), warnings));
    for (const std::string& warning : warnings) sim.warn(warning);
    setup.warmup = sim.warmup();
    model.add<traffic::Site>(setup.map->site_count(), setup);
  });
}
