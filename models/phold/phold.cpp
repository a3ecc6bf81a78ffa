// PHOLD, the usual benchmark of parallel simulators: a fixed population of jobs hops among the LPs.
#include <algorithm>
#include <cereal/types/vector.hpp>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <tw/tw.hpp>
#include <vector>

#include "work.hpp"

namespace phold {

struct Setup {
  tw::LpId lps = 1024;
  std::uint32_t population = 16;
  double remote = 0.25;
  tw::Time lookahead = 0.1;
  tw::Time mean = 1;
  std::vector<double> work_us;
  std::uint32_t fan_out = 0;
  std::string topology = "all";
  std::uint64_t state_bytes = 0;
  std::uint64_t write_bytes = 0;

  // Derived from the options.
  bool on_mesh = false;
  tw::Topology mesh;
  std::vector<std::uint64_t> phase_rounds;
  tw::Time end_time = 0;
  tw::Counter state_checksum;

  [[nodiscard]] tw::Time delay(tw::Random& random) const { return lookahead + random.exponential(mean); }
};

struct Job {};
/// Costs as much as a job but sends nothing, so the population stays bounded.
struct Diffusion {};

/// The classic benchmark, which times the engine alone.
class Bare {
 public:
  using Events = tw::Events<Job>;
  static constexpr bool movable = true;

  Bare(tw::Context& ctx, const Setup& setup) : setup_(setup) {
    for (std::uint32_t job = 0; job < setup.population; ++job) ctx.send(ctx.self(), setup.delay(ctx.random()), Job{});
  }

  void on(tw::Context& ctx, const Job& job) const {
    tw::Random& random = ctx.random();
    const auto to = random.chance(setup_.remote) ? static_cast<tw::LpId>(random.below(ctx.lp_count())) : ctx.self();
    ctx.send(to, setup_.delay(random), job);
  }

  template <class Archive>
  void serialize(Archive& /*archive*/) {}

 private:
  const Setup& setup_;
};

/// The same with work, state, fan-out or a mesh.
class Loaded {
 public:
  using Events = tw::Events<Job, Diffusion>;
  static constexpr bool movable = true;

  Loaded(tw::Context& ctx, const Setup& setup) : setup_(setup), state_(words(setup.state_bytes)) {
    for (std::uint32_t job = 0; job < setup.population; ++job) ctx.send(ctx.self(), setup.delay(ctx.random()), Job{});
  }

  void on(tw::Context& ctx, const Job& job) {
    on(ctx, Diffusion{});
    forward(ctx, job);
    for (std::uint32_t sent = 0; sent < setup_.fan_out; ++sent) forward(ctx, Diffusion{});
  }

  void on(tw::Context& ctx, const Diffusion& /*diffusion*/) {
    if (setup_.write_bytes > 0) write(ctx.random());
    if (!setup_.phase_rounds.empty()) work(ctx.now());
  }

  void finish(tw::Context& ctx) const {
    std::uint64_t checksum = 0;
    for (const std::uint64_t word : state_) checksum = (checksum + word) * 0x9e3779b97f4a7c15;
    // 31 bits, so that the sum over any number of LPs fits a counter.
    ctx.count(setup_.state_checksum, static_cast<std::int64_t>(checksum >> 33));
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(state_);
  }

 private:
  static std::size_t words(std::uint64_t bytes) { return (bytes + 7) / 8; }

  template <class Event>
  void forward(tw::Context& ctx, const Event& event) const {
    tw::Random& random = ctx.random();
    tw::LpId to = ctx.self();
    if (random.chance(setup_.remote)) {
      to = setup_.on_mesh ? setup_.mesh.random_neighbour(to, random)
                          : static_cast<tw::LpId>(random.below(ctx.lp_count()));
    }
    ctx.send(to, setup_.delay(random), event);
  }

  /// It adds rather than stores, so no later write can hide one that a rollback lost or failed to undo.
  void write(tw::Random& random) {
    const std::size_t count = words(setup_.write_bytes);
    const std::size_t first = random.below(state_.size() - count + 1);
    const std::uint64_t stamp = random();
    for (std::uint64_t& word : std::span{state_}.subspan(first, count)) word += stamp;
  }

  void work(tw::Time now) const {
    const std::size_t phases = setup_.phase_rounds.size();
    const auto phase = static_cast<std::size_t>(now / setup_.end_time * static_cast<double>(phases));
    compute(setup_.phase_rounds[std::min(phase, phases - 1)]);
  }

  const Setup& setup_;
  std::vector<std::uint64_t> state_;
};

void build(tw::Model& model, Setup setup, tw::Time end_time) {
  if (setup.lookahead + setup.mean == 0)
    throw tw::InputError("--lookahead and --mean are both 0: time would stand still");
  if (setup.write_bytes > setup.state_bytes) throw tw::InputError("--write-bytes is more than --state-bytes");
  if (setup.work_us.size() > 1 && std::isinf(end_time))
    throw tw::InputError("phases of --work-us need a finite --end-time");

  setup.end_time = end_time;
  setup.on_mesh = setup.topology == "mesh";
  setup.mesh = tw::Topology::grid(setup.lps);
  if (std::ranges::any_of(setup.work_us, [](double us) { return us > 0; })) {
    const double rounds_per_us = measure_rounds_per_us();
    for (const double us : setup.work_us) setup.phase_rounds.push_back(static_cast<std::uint64_t>(us * rounds_per_us));
  }

  if (setup.phase_rounds.empty() && setup.state_bytes == 0 && setup.fan_out == 0 && !setup.on_mesh) {
    model.add<Bare>(setup.lps, setup);
  } else {
    model.add<Loaded>(setup.lps, setup);
  }
}

}  // namespace phold

int main(int argc, char** argv) {
  tw::Simulation sim{"phold", "The PHOLD benchmark: jobs that hop among LPs"};
  phold::Setup setup;
  sim.option("--lps", setup.lps, "Number of LPs").at_least(1);
  sim.option("--population", setup.population, "Jobs that each LP starts with");
  sim.option("--remote", setup.remote, "Chance that an event goes to a random LP, not to its sender")
      .between(0, 1)
      .branchable();
  sim.option("--lookahead", setup.lookahead, "Fixed part of each delay").between(0, 1e100).branchable();
  sim.option("--mean", setup.mean, "Mean of the exponential part of each delay").between(0, 1e100).branchable();
  sim.option("--work-us", setup.work_us, "Arithmetic in each event; a list gives phases of equal virtual time")
      .between(0, 1e9);
  sim.option("--fan-out", setup.fan_out, "Extra events that each job sends, which send none themselves");
  sim.option("--topology", setup.topology, "Where a remote event goes: any LP, or a neighbour").one_of({"all", "mesh"});
  sim.option("--state-bytes", setup.state_bytes, "State of each LP").between(0, 1 << 30);
  sim.option("--write-bytes", setup.write_bytes, "State that each event changes, in one block at a random place")
      .branchable();
  sim.default_end_time(1000);
  setup.state_checksum = sim.counter("state_checksum", "Checksum of all that was written");
  return sim.run(argc, argv, [&](tw::Model& model) { phold::build(model, setup, sim.end_time()); });
}
