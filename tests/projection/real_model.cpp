// Linked into a model's own program, this runs it on a simulated machine, and prints how fast it went there as JSON.
// TW_PREDICT holds the inputs, which docs/projections.md lists.
#include <fmt/format.h>

#include "engine/worker/activation.hpp"
#include "tests/projection/inputs.hpp"
#include "tests/projection/own_handlers.hpp"
#include "tests/simulated/machine/machine.hpp"
#include "tests/simulated/machine/node.hpp"

namespace tw::projection {
namespace {

/// Charges each event its time, and then calls the model's handler.
struct Handlers {
  static void call(void* lp, Context& ctx, const detail::Event& event) {
    const engine::LpTable& lps = engine::Activation::current().lps();
    const bool has_crossed =
        lps.partition().worker_of(event.key.sender) != lps.partition().worker_of(event.destination);
    simulated::charge(bare_ns,
                      (logged ? std::max<std::int64_t>(logged_ns - bare_ns, 0) : 0) + (has_crossed ? crossing_ns : 0));
    OwnHandlers::call(lp, ctx, event);
  }

  static inline std::int64_t bare_ns = 0;
  static inline std::int64_t logged_ns = 0;
  static inline std::int64_t crossing_ns = 0;
  static inline bool logged = false;
};

/// Ends the process once the run has gone on for long enough, with its pace over the second half.
class PaceMeter {
 public:
  explicit PaceMeter(Inputs& inputs)
      : most_ns_(inputs.duration_ns("most_us", 200'000)),
        most_events_(static_cast<std::uint64_t>(inputs.count("most_events", 24'000'000))) {}

  void see(const engine::Rank& rank) {
    Handlers::logged = rank.mode() == engine::ExecutionMode::optimistic;
    const Point now{simulated::Scheduler::running()->now_ns(), rank.committed()};
    // A run that starts again counts from nothing.
    if (!points_.empty() && now.committed < points_.back().committed) points_.clear();
    if (points_.empty() || now.committed != points_.back().committed) points_.push_back(now);
    if (now.ns - points_.front().ns >= most_ns_ || now.committed - points_.front().committed >= most_events_) report();
  }

  [[noreturn]] void report() const {
    const Point& last = points_.back();
    const Point& middle = *std::ranges::lower_bound(points_, (points_.front().ns + last.ns) / 2, {}, &Point::ns);
    const auto events = static_cast<double>(last.committed - middle.committed);
    fmt::print(R"({{"speedup": {}, "seconds": {}, "logged": {}}})"
               "\n",
               events * static_cast<double>(Handlers::bare_ns) / static_cast<double>(last.ns - middle.ns + 1),
               1e-9 * static_cast<double>(last.ns - points_.front().ns), Handlers::logged);
    std::fflush(stdout);
    std::_Exit(0);
  }

 private:
  struct Point {
    std::int64_t ns;
    std::uint64_t committed;
  };

  std::int64_t most_ns_;
  std::uint64_t most_events_;
  std::vector<Point> points_;
};

[[noreturn]] void predict(const engine::Job& job) {
  Inputs inputs = Inputs::from_environment();
  simulated::Machine machine;
  machine.ranks = inputs.count("ranks", 1);
  machine.costs = {.step_ns = inputs.duration_ns("step_us", 0.3),
                   .pass_ns = 100,
                   .push_ns = inputs.duration_ns("push_us", 0.15),
                   .scan_ns = inputs.duration_ns("scan_us", 0.03),
                   .idle_ns = inputs.duration_ns("idle_us", 0.5),
                   .packet_ns = inputs.duration_ns("packet_us", 0.3),
                   .packing_ns_per_byte = 0.25,
                   .latency_ns = inputs.duration_ns("latency_us", 2)};
  engine::Settings settings;
  settings.end_time = job.settings.end_time;
  settings.threads = inputs.count("threads", 1);
  settings.channels = machine.ranks > 1 ? inputs.count("channels", 1) : 1;
  Handlers::bare_ns = inputs.duration_ns("bare_us", 0.1);
  Handlers::logged_ns = inputs.duration_ns("logged_us", 0.15);
  Handlers::crossing_ns = inputs.duration_ns("crossing_us", 0.02);
  PaceMeter meter{inputs};
  inputs.check_all_taken();

  OwnHandlers::replace(job.population, Handlers::call);
  simulated::Probes probes;
  probes.after_step = [&](int index, const engine::Rank& rank) {
    if (index == 0) meter.see(rank);
  };
  const auto job_for = [&](comm::Cluster& cluster) {
    return engine::Job{settings, job.population, job.counters, job.tallies, job.tables,
                       false,    cluster,        job.sink,     job.signal};
  };
  const engine::Result result = simulated::run_machine(machine, job_for, probes).ranks.front().result;
  if (result.status != 0) simulated::fail_run(result.message);
  meter.report();
}

}  // namespace
}  // namespace tw::projection

// The linker sends the call of tw::engine::simulate here.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
tw::engine::Result simulate_on_a_machine(const tw::engine::Job& job) asm("__wrap__ZN2tw6engine8simulateERKNS0_3JobE");
tw::engine::Result simulate_on_a_machine(const tw::engine::Job& job) { tw::projection::predict(job); }
