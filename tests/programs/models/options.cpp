// Takes an option of each type. On request its build function misbehaves, on one rank or on all.
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <new>
#include <string>
#include <tw/tw.hpp>
#include <vector>

namespace {

struct Tick {
#ifdef REBUILT
  int added = 0;
#endif
};

struct Clock {
  using Events = tw::Events<Tick>;
  explicit Clock(tw::Context& ctx) { ctx.send(ctx.self(), 1, Tick{}); }
  void on(tw::Context& ctx, const Tick& tick) { ctx.send(ctx.self(), 1, tick); }
};

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void declare_wrongly(tw::Simulation& sim, const std::string& mistake) {
  static int unused = 0;
  if (mistake == "option-twice") sim.option("--lps", unused, "");
  if (mistake == "no-dashes") sim.option("cells", unused, "");
  if (mistake == "engine-prefix") sim.option("--tw-cells", unused, "");
  if (mistake == "table-path") sim.table<int>("../up", {"a"});
  if (mistake == "headers") sim.table<int, int>("pairs", {"a"});
  if (mistake == "statistic-twice") {
    sim.counter("calls", "");
    sim.tally("calls", "");
  }
}

void misbehave(tw::Simulation& sim, tw::Model& model, const std::string& how) {
  if (how == "refuse") throw tw::InputError("the map has no roads");
  if (how == "throw") throw std::runtime_error("the planner broke");
  if (how == "allocate") throw std::bad_alloc();
  if (how == "more-lps") model.add<Clock>(1);
  if (how == "read") sim.input("notes");
  if (how == "ask") static_cast<void>(sim.given("--nothing"));
  if (how == "exit") {
    std::fputs("last words\n", stderr);
    std::exit(9);
  }
  if (how == "talk") {
    std::puts("from puts");
    std::cout << "from cout\n";
    std::cerr << "from cerr\n";
    sim.warn("the map is old");
  }
}

}  // namespace

int main(int argc, char** argv) {
  tw::Simulation sim{"options", "Takes an option of each type"};
  tw::LpId lps = 2;
  std::int8_t small = 0;
  std::uint64_t large = 0;
  double rate = 1.5;
  float share = 0.1F;
  bool fast = false;
  std::string label;
  std::filesystem::path map;
  std::vector<double> means{1, 2};
  std::vector<std::string> names;
  std::string preset = "short";
  int transport = 0;
  int own_seed = 0;
  std::string misbehaviour;
  std::string on_rank;
  sim.option("--lps", lps, "Number of LPs").at_least(1);
  sim.option("--small", small, "Eight bits");
  sim.option("--large", large, "Sixty-four bits");
  sim.option("--call-rate", rate, "Calls a second").positive();
  sim.option("--share", share, "A float").between(0, 0.1);
  sim.option("--fast", fast, "A switch");
  sim.option("--label", label, "Any text");
  sim.option("--map", map, "A path");
  sim.option("--means", means, "Numbers").positive();
  sim.option("--names", names, "Texts");
  sim.option("--preset", preset, "Sets what is not given").one_of({"short", "long"});
  sim.option("--transport", transport, "Takes the name of an engine option");
  sim.option("--build", misbehaviour, "How the build function misbehaves");
  sim.option("--on-rank", on_rank, "The only rank where it does");
  if (!environment("OWN_SEED").empty()) sim.option("--seed", own_seed, "Takes a name that studies need");
  sim.default_end_time(10);
  declare_wrongly(sim, environment("MISTAKE"));

  return sim.run(argc, argv, [&](tw::Model& model) {
    if (preset == "long") {
      if (!sim.given("--lps")) lps = 7;
      sim.default_end_time(20);
      means = {sim.warmup(), sim.end_time()};
    }
    model.add<Clock>(lps);
    if (on_rank.empty() || on_rank == environment("OMPI_COMM_WORLD_RANK") || on_rank == environment("PMI_RANK"))
      misbehave(sim, model, misbehaviour);
  });
}
