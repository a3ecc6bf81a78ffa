#include "tests/projection/workloads.hpp"

#include <tw/context.hpp>
#include <tw/topology.hpp>

#include "preempt/thread_state.hpp"
#include "tests/simulated/machine/node.hpp"

namespace tw::projection {
namespace {

/// How handlers take time.
class Work {
 public:
  Work(Inputs& inputs, GvtMeter& meter)
      : meter_(&meter),
        poll_ns_(inputs.duration_ns("poll_us", 0)),
        exponential_(inputs.choice<bool>("lengths", {{"even", false}, {"exponential", true}})) {}

  void operator()(Context& ctx, std::int64_t mean_ns) const {
    // Even lengths still vary a little, or workers would stay in step as real ones never do.
    const double share = exponential_ ? ctx.random().exponential(1) : ctx.random().uniform(0.9, 1.1);
    std::int64_t left_ns = std::llround(share * static_cast<double>(mean_ns));
    for (; poll_ns_ != 0 && left_ns > poll_ns_; left_ns -= poll_ns_) {
      simulated::compute(poll_ns_);
      ctx.poll();
    }
    simulated::compute(left_ns);

    // In platform mode, so that the meter's memory is not the LP's.
    preempt::set_application(false);
    meter_->event_ran(ctx.now(), simulated::Scheduler::running()->now_ns());
    preempt::set_application(true);
  }

 private:
  GvtMeter* meter_;
  /// Between an event's calls to the engine; 0 for none before its sends.
  std::int64_t poll_ns_;
  bool exponential_;
};

struct Job {};
struct Errand {};

/// PHOLD, the data store and `coarse`. Jobs move on for ever; each also sends errands, which send nothing.
class Station {
 public:
  using Events = tw::Events<Job, Errand>;
  enum class Route { anywhere, neighbour, self };

  struct Setup {
    Work work;
    LpId stations;
    Topology mesh;
    Route route;
    int jobs;
    std::int64_t job_ns;
    int errands;
    std::int64_t errand_ns;
    double errand_delay;
  };

  Station(Context& ctx, const Setup& setup) : setup_(&setup) {
    if (ctx.self() >= setup.stations) return;
    for (int i = 0; i < setup.jobs; ++i) ctx.schedule(ctx.random().exponential(1), Job{});
  }

  void on(Context& ctx, const Job& job) const {
    setup_->work(ctx, setup_->job_ns);
    const LpId next = next_stop(ctx);
    ctx.send(next, ctx.random().exponential(1), job);
    for (int i = 0; i < setup_->errands; ++i) {
      const LpId to = anywhere(ctx);
      ctx.send(to, ctx.random().exponential(setup_->errand_delay), Errand{});
    }
  }
  void on(Context& ctx, const Errand& /*errand*/) const { setup_->work(ctx, setup_->errand_ns); }

 private:
  LpId anywhere(Context& ctx) const { return static_cast<LpId>(ctx.random().below(setup_->stations)); }
  LpId next_stop(Context& ctx) const {
    if (setup_->route == Route::neighbour) return setup_->mesh.random_neighbour(ctx.self(), ctx.random());
    return setup_->route == Route::self ? ctx.self() : anywhere(ctx);
  }

  const Setup* setup_;
};

struct CallEvent {};
struct HandOff {};

/// PCS in its steady state, where a region's arrivals, ends and departures form one Poisson stream. A mobile that
/// leaves a cell enters the next at the same instant. Arriving and entering set up a call, which is the costly part.
class Region {
 public:
  using Events = tw::Events<CallEvent, HandOff>;

  struct Setup {
    Work work;
    Topology map;
    LpId cells_per_lp;
    double handoffs_per_call;
    std::int64_t set_up_ns;
    std::int64_t release_ns;
  };

  Region(Context& ctx, const Setup& setup) : setup_(&setup) { schedule_next(ctx); }

  void on(Context& ctx, const CallEvent& /*event*/) const {
    constexpr double kArrivals = 1;
    constexpr double kArrivalsAndEnds = 2;
    const double kind = ctx.random().uniform(0, kArrivalsAndEnds + setup_->handoffs_per_call);
    setup_->work(ctx, kind < kArrivals ? setup_->set_up_ns : setup_->release_ns);
    if (kind >= kArrivalsAndEnds) {
      const auto cell = static_cast<LpId>(ctx.self() * setup_->cells_per_lp + ctx.random().below(setup_->cells_per_lp));
      ctx.send(setup_->map.random_neighbour(cell, ctx.random()) / setup_->cells_per_lp, 0, HandOff{});
    }
    schedule_next(ctx);
  }
  void on(Context& ctx, const HandOff& /*event*/) const { setup_->work(ctx, setup_->set_up_ns); }

 private:
  static void schedule_next(Context& ctx) { ctx.schedule(ctx.random().exponential(1), CallEvent{}); }

  const Setup* setup_;
};

}  // namespace

void add_workload(Model& model, Inputs& inputs, GvtMeter& meter) {
  const auto lps = static_cast<LpId>(inputs.count("lps", 2));
  const Work work{inputs, meter};
  if (inputs.choice<bool>("model", {{"jobs", false}, {"pcs", true}})) {
    const auto cells_per_lp = static_cast<LpId>(inputs.count("cells_per_lp", 1));
    model.add<Region>(lps, Region::Setup{work, Topology::hexagons(lps * cells_per_lp), cells_per_lp,
                                         inputs.number("handoffs_per_call", 1), inputs.duration_ns("set_up_us", 100),
                                         inputs.duration_ns("release_us", 5)});
    return;
  }
  using enum Station::Route;
  const auto route =
      inputs.choice<Station::Route>("route", {{"anywhere", anywhere}, {"neighbour", neighbour}, {"self", self}});
  const auto idle_lps = static_cast<LpId>(inputs.count("idle_lps", 0, 0));
  model.add<Station>(lps + idle_lps,
                     Station::Setup{work, lps, Topology::grid(lps), route, inputs.count("jobs", 1),
                                    inputs.duration_ns("job_us", 100), inputs.count("errands", 0, 0),
                                    inputs.duration_ns("errand_us", 100), inputs.number("errand_delay", 1)});
}

}  // namespace tw::projection
