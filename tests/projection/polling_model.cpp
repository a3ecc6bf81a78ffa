// Linked into the program of a model whose events poll as they work, this runs it to its end on a simulated machine,
// where those events can be preempted, and prints its figures as JSON. TW_PREDICT holds the inputs.
#include <cstdio>

#include "tests/projection/figures.hpp"
#include "tests/projection/machine_inputs.hpp"
#include "tests/projection/own_handlers.hpp"
#include "tests/simulated/machine/node.hpp"

namespace tw::projection {
namespace {

/// An event lasts in proportion to its calls to the engine. The model's handler runs first, in no virtual time, and its
/// time is then played out. No other LP can tell, since what it has sent stays staged until the end.
struct Playback {
  static void call(void* lp, Context& ctx, const detail::Event& event) {
    engine::Activation& activation = engine::Activation::current();
    activation.take_engine_calls();
    OwnHandlers::call(lp, ctx, event);
    for (std::int64_t left_ns = call_ns * activation.take_engine_calls(); left_ns > 0; left_ns -= poll_ns) {
      simulated::compute(std::min(left_ns, poll_ns));
      ctx.poll();
    }
  }

  static inline std::int64_t call_ns = 0;
  static inline std::int64_t poll_ns = 0;
};

[[noreturn]] void predict(const engine::Job& job) {
  Inputs inputs = Inputs::from_environment();
  const simulated::Machine machine = read_machine(inputs);
  engine::Settings settings = read_settings(inputs);
  settings.end_time = job.settings.end_time;
  settings.seed = machine.seed;
  Playback::call_ns = inputs.duration_ns("call_us", 1);
  Playback::poll_ns = std::max<std::int64_t>(inputs.duration_ns("poll_us", 200), 1);
  inputs.check_all_taken();

  OwnHandlers::replace(job.population, Playback::call);
  const auto job_for = [&](comm::Cluster& cluster) {
    return engine::Job{settings, job.population, job.counters, job.tallies, job.tables,
                       false,    cluster,        job.sink,     job.signal};
  };
  const engine::Result result = simulated::run_machine(machine, job_for).ranks.front().result;
  if (result.status != 0) simulated::fail_run(result.message);

  begin_figures(result);
  put("revoked", result.counts.revoked);
  put("peek_hits", result.counts.peek_hits);
  end_figures();
  std::fflush(stdout);
  std::_Exit(0);
}

}  // namespace
}  // namespace tw::projection

// The linker sends the call of tw::engine::simulate here.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
tw::engine::Result simulate_on_a_machine(const tw::engine::Job& job) asm("__wrap__ZN2tw6engine8simulateERKNS0_3JobE");
tw::engine::Result simulate_on_a_machine(const tw::engine::Job& job) { tw::projection::predict(job); }
