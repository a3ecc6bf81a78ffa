// One dispatcher and its machines, with no lookahead. It has almost no parallelism: cores must simply do no harm.
#include <deque>
#include <set>
#include <tw/tw.hpp>

struct Arrival {};
struct Job {
  tw::Time arrived;
};
struct Done {
  tw::Time arrived;
};
struct Idle {
  tw::LpId machine;
};

class Dispatcher {
 public:
  using Events = tw::Events<Arrival, Idle>;

  explicit Dispatcher(tw::Context& ctx) {
    for (tw::LpId machine = 1; machine < ctx.lp_count(); ++machine) idle_.insert(machine);
    ctx.schedule(0, Arrival{});
  }

  void on(tw::Context& ctx, const Arrival&) {
    waiting_.push_back({ctx.now()});
    ctx.schedule(ctx.random().exponential(1 / (0.95 * (ctx.lp_count() - 1))), Arrival{});
    assign(ctx);
  }

  void on(tw::Context& ctx, const Idle& idle) {
    idle_.insert(idle.machine);
    assign(ctx);
  }

 private:
  void assign(tw::Context& ctx) {
    if (waiting_.empty() || idle_.empty()) return;
    ctx.send(idle_.extract(idle_.begin()).value(), 0, waiting_.front());
    waiting_.pop_front();
  }

  std::deque<Job> waiting_;
  std::set<tw::LpId> idle_;
};

class Machine {
 public:
  using Events = tw::Events<Job, Done>;

  Machine(tw::Context&, tw::Tally stay) : stay_(stay) {}

  void on(tw::Context& ctx, const Job& job) { ctx.schedule(ctx.random().exponential(1), Done{job.arrived}); }

  void on(tw::Context& ctx, const Done& done) {
    ctx.observe(stay_, ctx.now() - done.arrived);
    ctx.send(0, 0, Idle{ctx.self()});
  }

 private:
  tw::Tally stay_;
};

int main(int argc, char** argv) {
  tw::Simulation sim{"dispatch", "An M/M/c queue with a central dispatcher"};
  tw::LpId machines = 64;
  sim.option("--machines", machines, "Number of machines").at_least(1);
  sim.default_end_time(160'000);
  const tw::Tally stay = sim.tally("stay", "Time from arrival to completion");
  return sim.run(argc, argv, [&](tw::Model& model) {
    model.add<Dispatcher>(1);
    model.add<Machine>(machines, stay);
  });
}
