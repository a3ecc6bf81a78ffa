// Stations with queues, deadlines and no lookahead at all: every event on allocating state must be speculative.
#include <cstdint>
#include <map>
#include <tw/tw.hpp>

constexpr tw::LpId kStationsInHall = 64;

struct Job {
  tw::Time released;
  std::uint32_t steps_left;
};
struct Done {};
struct Overdue {};

class Station {
 public:
  using Events = tw::Events<Job, Done, Overdue>;

  Station(tw::Context& ctx, tw::Tally lead_time, tw::Counter overdue) : lead_time_(lead_time), overdue_(overdue) {
    for (int i = 0; i < 4; ++i) ctx.schedule(ctx.random().uniform(), Job{0, 10});
  }

  void on(tw::Context& ctx, const Job& job) {
    waiting_.emplace(job.released, Waiting{job.steps_left, ctx.schedule(15, Overdue{})});
    if (waiting_.size() == 1) ctx.schedule(ctx.random().exponential(1), Done{});
  }

  // The oldest job leaves, and a finished one is replaced at once.
  void on(tw::Context& ctx, const Done&) {
    const auto oldest = waiting_.extract(waiting_.begin());
    ctx.cancel(oldest.mapped().deadline);
    const bool finished = oldest.mapped().steps_left == 1;
    if (finished) ctx.observe(lead_time_, ctx.now() - oldest.key());
    const tw::LpId next = next_station(ctx);
    ctx.send(next, 0, finished ? Job{ctx.now(), 10} : Job{oldest.key(), oldest.mapped().steps_left - 1});
    if (!waiting_.empty()) ctx.schedule(ctx.random().exponential(1), Done{});
  }

  void on(tw::Context& ctx, const Overdue&) { ctx.count(overdue_); }

 private:
  struct Waiting {
    std::uint32_t steps_left;
    tw::Timer deadline;
  };

  static tw::LpId next_station(tw::Context& ctx) {
    if (ctx.random().chance(0.05)) return static_cast<tw::LpId>(ctx.random().below(ctx.lp_count()));
    return ctx.self() / kStationsInHall * kStationsInHall + static_cast<tw::LpId>(ctx.random().below(kStationsInHall));
  }

  tw::Tally lead_time_;
  tw::Counter overdue_;
  std::multimap<tw::Time, Waiting> waiting_;
};

int main(int argc, char** argv) {
  tw::Simulation sim{"jobshop", "Jobs that pass through ten stations, mostly within one hall"};
  tw::LpId halls = 32;
  sim.option("--halls", halls, "Halls of 64 stations").at_least(1);
  sim.default_end_time(5000);
  const tw::Tally lead_time = sim.tally("lead_time", "Time from release to completion");
  const tw::Counter overdue = sim.counter("overdue", "Stays of over 15 at one station");
  return sim.run(argc, argv,
                 [&](tw::Model& model) { model.add<Station>(halls * kStationsInHall, lead_time, overdue); });
}
