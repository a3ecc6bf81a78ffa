// Single cars on a road network: the options, and the model that they describe.
#include <cmath>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <tw/tw.hpp>
#include <utility>

#include "input/readers.hpp"
#include "italy.hpp"
#include "overload.hpp"
#include "queue_site.hpp"
#include "rerouting.hpp"
#include "site.hpp"

namespace traffic {
namespace {

struct Scenario {
  std::string preset = "balanced";
  std::filesystem::path network;
  std::filesystem::path trips;
  std::filesystem::path profile;
  std::string dynamics = "delays";
  std::string zone_nodes = "auto";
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
constexpr double kMaxIntervalRows = 1e8;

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

void declare_planning_options(tw::Simulation& sim, Scenario& scenario, Setup& setup) {
  sim.option("--dynamics", scenario.dynamics,
             "How cars hold each other up: by delays that keep flow under capacity, by the BPR function, or in queues "
             "that spill back")
      .one_of({"delays", "bpr", "queues"});
  sim.option("--zone-nodes", scenario.zone_nodes, "What the zones' nodes are; no route passes through a centroid")
      .one_of({"auto", "centroids", "junctions"});
  sim.option("--departure-profile", scenario.profile,
             "A CSV of time_period and factor, or share, that shapes the rate at which cars enter");
  sim.option("--link-interval", setup.link_interval,
             "Write link_intervals.csv, with a row for each link and this many seconds; 0 writes none")
      .between(0, kLongestS);
  sim.option(
         "--reroute-every", setup.reroute_every,
         "With --trips: seconds between a car's searches for the route that is now quickest; 0 keeps free-flow routes")
      .between(0, kLongestS);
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

// A snapshot holds the list of results, so a result that an option brings is declared only with that option.
void declare_link_intervals(tw::Simulation& sim, Setup& setup) {
  if (setup.link_interval == 0) return;
  const double intervals = std::ceil((sim.end_time() - sim.warmup()) / setup.link_interval);
  const double rows = intervals * static_cast<double>(setup.map->network().links.size());
  if (rows > kMaxIntervalRows) {
    refuse(fmt::format("--link-interval {:g} makes {:g} rows up to --end-time, past the limit of {:g}",
                       setup.link_interval, rows, kMaxIntervalRows));
  }
  using Text = std::string_view;
  setup.link_intervals = sim.table<Text, Text, Text, double, double, std::uint64_t, double, Text, Text>(
      "link_intervals", {"link_id", "from_node_id", "to_node_id", "start_s", "end_s", "cars", "flow_per_hour",
                         "mean_speed_kmh", "mean_time_s"});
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
    ZoneNodes zone_nodes = ZoneNodes::automatic;
    if (scenario.zone_nodes == "centroids") zone_nodes = ZoneNodes::centroids;
    if (scenario.zone_nodes == "junctions") zone_nodes = ZoneNodes::junctions;
    return read_network(scenario.network, std::bind_front(read_input, std::ref(sim)), units, warnings, zone_nodes);
  }
  for (const char* flag : {"--length-unit", "--time-unit", "--speed-unit", "--zone-nodes"}) {
    if (sim.given(flag)) warnings.push_back(fmt::format("{} has no effect without --network", flag));
  }
  const Preset& preset = scenario.preset == "balanced" ? kBalanced : kUnbalanced;
  if (!sim.given("--segment-km")) scenario.segment_km = preset.segment_km;
  if (!sim.given("--accident-rate")) driving.accident_rate = preset.accident_rate;
  sim.default_end_time(preset.days * kDayS);
  return italian_motorways(preset.by_city_size);
}

RoadMap lay_out(tw::Simulation& sim, const Scenario& scenario, const Setup& setup, Network network,
                Warnings& warnings) {
  const double segment_m = scenario.segment_km * 1000;
  Profile profile;
  if (sim.given("--departure-profile")) {
    if (scenario.profile.empty()) refuse("--departure-profile names no file");
    profile = read_profile(read_input(sim, scenario.profile));
  }
  if (!sim.given("--trips")) {
    if (setup.reroute_every > 0) refuse("--reroute-every needs --trips, since other cars have no destination");
    return {std::move(network), segment_m, scenario.arrival_gap / scenario.demand_scale, std::move(profile)};
  }
  if (scenario.trips.empty()) refuse("--trips names no file");
  for (const char* flag : {"--arrival-gap", "--leave-chance"}) {
    if (sim.given(flag)) warnings.push_back(fmt::format("{} has no effect with --trips", flag));
  }
  Demand demand = read_demand(read_input(sim, scenario.trips), network, warnings);
  if (demand.empty()) warnings.push_back(fmt::format("{}: no trip joins two different zones", scenario.trips.native()));
  if (!profile.empty() && !demand.empty() && !demand[0].period.whole_run()) {
    refuse(fmt::format("{} has periods of its own, so it cannot go with --departure-profile", scenario.trips.native()));
  }
  for (Flow& flow : demand) flow.per_hour *= scenario.demand_scale;
  RoadMap map{std::move(network), segment_m, demand, warnings, std::move(profile)};
  const bool capacity_limits_flow = !setup.driving.free_flow && setup.dynamics != Dynamics::bpr;
  if (capacity_limits_flow) warn_of_overload(map, demand, setup.reroute_every > 0, warnings);
  return map;
}

void build(tw::Simulation& sim, Scenario& scenario, Setup& setup, tw::Model& model) {
  if (scenario.dynamics == "bpr") setup.dynamics = Dynamics::bpr;
  if (scenario.dynamics == "queues") setup.dynamics = Dynamics::queues;
  Warnings warnings;
  Network network = choose_network(sim, scenario, setup.driving, warnings);
  setup.map = std::make_shared<RoadMap>(lay_out(sim, scenario, setup, std::move(network), warnings));
  if (setup.map->last_entry_s() > 0) sim.default_end_time(setup.map->last_entry_s());
  for (const std::string& warning : warnings) sim.warn(warning);
  setup.warmup = sim.warmup();
  setup.end_time = sim.end_time();
  declare_link_intervals(sim, setup);
  if (setup.dynamics == Dynamics::queues) {
    setup.gridlocks = sim.counter("gridlocks", "Times that a ring of full segments was moved on by one car");
    model.add<QueueSite>(setup.map->site_count(), setup);
  } else {
    model.add<Site>(setup.map->site_count(), setup);
  }
  if (setup.reroute_every > 0) add_rerouting(model, setup);
}

}  // namespace
}  // namespace traffic

int main(int argc, char** argv) {
  tw::Simulation sim{"traffic", "Single cars on a road network. Time is in seconds"};
  traffic::Scenario scenario;
  traffic::Setup setup;
  traffic::declare_options(sim, scenario, setup.driving);
  traffic::declare_planning_options(sim, scenario, setup);
  traffic::declare_results(sim, setup);
  sim.default_end_time(traffic::kBalanced.days * traffic::kDayS);  // For --help.
  return sim.run(argc, argv, [&](tw::Model& model) { traffic::build(sim, scenario, setup, model); });
}
