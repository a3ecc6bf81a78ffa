// A small model with every kind of result, for the tests of the library.
#pragma once

#include <string>
#include <tw/tw.hpp>
#include <vector>

namespace relay {

struct Baton {
  int laps;
};

/// Text that CSV must quote, or that a spreadsheet must be kept from.
inline const std::vector<std::string> kRemarks{"", "=1+1", "'=1+1", "a,\"b\"\nc", "\"", "-5"};

struct Setup {
  tw::LpId runners = 4;
  double pace = 1;
  double fails_at = -1;
  tw::Counter passes;
  tw::Tally leg;
  tw::Level running;
  tw::Table<double, tw::LpId, std::string, bool> log;
};

class Runner {
 public:
  using Events = tw::Events<Baton>;

  Runner(tw::Context& ctx, const Setup& setup) : setup_(setup) {
    ctx.adjust(setup.running, 1);
    ctx.schedule(1, Baton{0});
  }

  void on(tw::Context& ctx, const Baton& baton) {
    ctx.require(ctx.now() != setup_.fails_at, "dropped the baton");
    legs_.push_back(setup_.pace * ctx.random().uniform(0.5, 1.5));
    ctx.count(setup_.passes);
    ctx.observe(setup_.leg, legs_.back());
    const auto lap = static_cast<std::size_t>(baton.laps);
    if (ctx.self() == 0) ctx.record(setup_.log, ctx.now(), ctx.self(), kRemarks[lap % kRemarks.size()], lap % 2 == 0);
    ctx.send((ctx.self() + 1) % ctx.lp_count(), legs_.back(), Baton{baton.laps + 1});
  }

  void finish(tw::Context& ctx) const { ctx.print("{} ran {}\n", ctx.self(), legs_.size()); }

 private:
  const Setup& setup_;
  std::vector<double> legs_;
};

struct Race {
  Race() {
    sim.option("--runners", setup.runners, "Runners").at_least(1);
    sim.option("--pace", setup.pace, "Mean time of a leg").positive();
    sim.option("--fails-at", setup.fails_at, "Time at which an event fails");
    sim.default_end_time(20);
    setup.passes = sim.counter("passes", "Passes of a baton");
    setup.leg = sim.tally("leg", "Time of a leg");
    setup.running = sim.level("running", "Runners");
    setup.log = sim.table<double, tw::LpId, std::string, bool>("log", {"time", "runner", "remark", "even"});
    sim.ratio("share", "Passes for each runner", setup.passes, setup.running);
    sim.histogram(setup.leg, {1.0});
    sim.series(setup.passes, 10);
  }

  void build(tw::Model& model) const { model.add<Runner>(setup.runners, setup); }
  tw::RunResult run(const tw::RunSettings& settings) {
    return sim.run(settings, [&](tw::Model& model) { build(model); });
  }

  tw::Simulation sim{"relay", "Runners who pass batons"};
  Setup setup;
};

inline const tw::RunSettings kSequential{.options = {{"--sync", "sequential"}}};

}  // namespace relay
