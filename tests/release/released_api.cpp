// A model that uses every public name of release 0.1. If it no longer builds, users' models no longer build: mend the
// headers, not this file.
#include <cereal/types/vector.hpp>
#include <concepts>
#include <cstdint>
#include <filesystem>
#include <random>
#include <stdexcept>
#include <string>
#include <tw/tw.hpp>
#include <type_traits>
#include <vector>

static_assert(std::same_as<tw::Time, double> && std::same_as<tw::LpId, std::uint32_t>);
static_assert(std::derived_from<tw::InputError, std::runtime_error>);
static_assert(std::constructible_from<tw::InputError, std::string>);
static_assert(std::uniform_random_bit_generator<tw::Random> && std::regular<tw::Random>);
static_assert(std::same_as<tw::Random::result_type, std::uint64_t>);

// Models keep these in their state and put them in plain events.
template <class... Types>
constexpr bool kPlainValues = ((std::is_trivially_copyable_v<Types> && std::default_initializable<Types>)&&...);
static_assert(
    kPlainValues<tw::Counter, tw::Tally, tw::Table<int>, tw::Timer, tw::Random, tw::Topology, tw::Neighbours>);

// Gives back a call's result, which must have exactly this type.
template <class Expected>
Expected is(std::same_as<Expected> auto value) {
  return value;
}

struct Setup {
  tw::Counter calls;
  tw::Tally draws;
  tw::Table<tw::LpId, double, bool, std::string> rows;
};

struct Plain {
  tw::LpId sender;
};

struct Serialized {
  std::vector<double> values;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(values);
  }
};

std::vector<double> draw_each(tw::Random& random) {
  const std::vector<double> weights{1, 2, 3};
  return {
      is<double>(random.uniform()),
      is<double>(random.uniform(1, 2)),
      is<double>(random.exponential(1)),
      is<double>(random.normal(0, 1)),
      is<double>(random.lognormal(0, 1)),
      is<double>(random.gamma(2, 3)),
      is<double>(random.erlang(2, 3)),
      is<double>(random.weibull(2, 3)),
      is<double>(random.pareto(2, 3)),
      is<double>(random.triangular(1, 2, 4)),
      static_cast<double>(is<bool>(random.chance(0.5))),
      static_cast<double>(is<std::uint64_t>(random()) % 100),
      static_cast<double>(is<std::uint64_t>(random.below(10))),
      static_cast<double>(is<std::uint64_t>(random.poisson(4))),
      static_cast<double>(is<std::uint64_t>(random.binomial(10, 0.5))),
      static_cast<double>(is<std::uint64_t>(random.geometric(0.5))),
      static_cast<double>(is<std::size_t>(random.weighted(weights))),
      static_cast<double>(is<std::size_t>(random.weighted({1, 2}))),
  };
}

void print_maps(tw::Context& ctx) {
  using Map = tw::Topology;
  tw::Random random{1, 2, 3};
  for (const Map& map : {Map{}, Map::ring(5), Map::grid(3, 2), Map::grid(7), Map::torus(3, 4), Map::torus(12),
                         Map::hexagons(3, 3), Map::hexagons(8)}) {
    const tw::Neighbours next = map.neighbours(0);
    ctx.print("{} {}x{} {}:", is<tw::LpId>(map.size()), is<tw::LpId>(map.columns()), is<tw::LpId>(map.rows()),
              is<std::size_t>(next.size()));
    for (const tw::LpId place : next) ctx.print(" {}", place);
    ctx.print(", {} {}\n", next.empty() ? 0 : is<tw::LpId>(next[0]), is<tw::LpId>(map.random_neighbour(0, random)));
  }
}

class Node {
 public:
  using Events = tw::Events<Plain, Serialized>;

  Node(tw::Context& ctx, const Setup& setup) : setup_(setup), stream_(is<tw::Random>(ctx.random_stream(1))) {
    timer_ = is<tw::Timer>(ctx.schedule(5, Plain{ctx.self()}));
    ctx.send(is<tw::LpId>(ctx.self()), 1, Plain{ctx.self()});
  }

  void on(tw::Context& ctx, const Plain& plain) {
    ctx.cancel(timer_);
    ctx.poll();
    ctx.require(plain.sender == ctx.self(), "a plain event stays at home");
    ctx.count(setup_.calls);
    ctx.send((ctx.self() + 1) % is<tw::LpId>(ctx.lp_count()), stream_.uniform(), Serialized{draw_each(ctx.random())});
  }

  void on(tw::Context& ctx, const Serialized& serialized) {
    const tw::Unpreemptible guard;
    ctx.count(setup_.calls, 2);
    for (const double value : serialized.values) {
      ctx.observe(setup_.draws, value);
      ctx.record(setup_.rows, ctx.self(), value, value > 1, "text");
    }
    ctx.schedule(1, Plain{ctx.self()});
    if (is<tw::Time>(ctx.now()) > 10) ctx.stop();
  }

  void finish(tw::Context& ctx) const {
    if (ctx.self() == 0) print_maps(ctx);
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(stream_, timer_);
  }

 private:
  const Setup& setup_;
  tw::Random stream_;
  tw::Timer timer_;
};

int main(int argc, char** argv) {
  tw::Simulation sim{"released-api", "Every public name of release 0.1"};
  int nodes = 3;
  double share = 0.5;
  bool loud = false;
  std::string kind = "a";
  std::filesystem::path file;
  std::vector<double> list{1, 2};
  is<tw::Option<int>>(sim.option("--nodes", nodes, "A whole number")).at_least(1).positive();
  sim.option("--share", share, "A real number").between(0, 1);
  sim.option("--loud", loud, "A switch");
  sim.option("--kind", kind, "A name").one_of({"a", "b"});
  sim.option("--file", file, "A path");
  sim.option("--list", list, "A list").positive();
  sim.default_end_time(100);
  const Setup setup{sim.counter("calls", "Handlers run"), sim.tally("draws", "Numbers drawn"),
                    sim.table<tw::LpId, double, bool, std::string>("rows", {"lp", "value", "large", "text"})};
  return is<int>(sim.run(argc, argv, [&](tw::Model& model) {
    if (is<bool>(sim.given("--file"))) sim.input(file);
    if (is<tw::Time>(sim.warmup()) > is<tw::Time>(sim.end_time())) sim.warn("the warm-up outlasts the run");
    is<tw::LpId>(model.add<Node>(nodes, setup));
  }));
}
