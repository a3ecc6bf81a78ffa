// One LP whose event at each whole time t counts, observes t, records a row and perhaps prints.
#include <cstdint>
#include <string>
#include <tw/tw.hpp>

namespace {

struct Setup {
  std::string text;
  double fail_at = -1;
  bool refuse = false;
  tw::Counter ticks;
  tw::Counter huge;
  tw::Tally times;
  tw::Table<double, std::string, bool> rows;
};

struct Tick {};

class Clock {
 public:
  using Events = tw::Events<Tick>;

  Clock(tw::Context& ctx, const Setup& setup) : setup_(setup) {
    if (setup.refuse) throw tw::InputError("the clock is broken");
    ctx.schedule(1, Tick{});
  }

  void on(tw::Context& ctx, const Tick& tick) {
    ctx.require(ctx.now() != setup_.fail_at, "the spring snapped");
    ctx.count(setup_.ticks);
    ctx.count(setup_.huge, std::int64_t{1} << 62);
    ctx.observe(setup_.times, ctx.now());
    ctx.record(setup_.rows, ctx.now(), "=a, \"b\"", ctx.now() > 1);
    if (!setup_.text.empty()) ctx.print("{}", setup_.text);
    ctx.schedule(1, tick);
  }

 private:
  const Setup& setup_;
};

}  // namespace

int main(int argc, char** argv) {
  tw::Simulation sim{"reports", "Fills in every part of a report"};
  Setup setup;
  sim.option("--text", setup.text, "What each event prints");
  sim.option("--fail-at", setup.fail_at, "The time of the event that fails");
  sim.option("--refuse", setup.refuse, "The constructor refuses its input");
  sim.default_end_time(6);
  setup.ticks = sim.counter("ticks", "Events so far");
  setup.huge = sim.counter("huge", "Outgrows 64 bits");
  setup.times = sim.tally("times", "The events' times");
  sim.tally("unused", "Never observed");
  setup.rows = sim.table<double, std::string, bool>("rows", {"time", "note", "late"});
  return sim.run(argc, argv, [&](tw::Model& model) { model.add<Clock>(1, setup); });
}
