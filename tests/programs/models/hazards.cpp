// Victims spend long events in a hazard, and keep running ahead of the slower prodders whose messages undo them.
#include <tw/tw.hpp>

#include <chrono>
#include <string>
#include <vector>

#include "preempt/thread_state.hpp"
#include "tests/preempt/hazards.hpp"

namespace {

constexpr tw::LpId kPairs = 2;
/// Real work done in a victim's event and in a prodder's, in calls of the hazard.
constexpr int kVictimShare = 2;
constexpr int kProdderShare = 7;

struct Setup {
  std::string hazard_name = "libm";
  int calls = 10;
  double engine_fault_at = -1;
  double stall_seconds = 0;
  std::uint64_t (*hazard)(std::uint64_t) = nullptr;

  [[nodiscard]] std::uint64_t work(std::uint64_t hash, int share) const {
    for (int i = 0; i < calls * share; ++i) hash = hazard(hash);
    return hash;
  }
};

struct Step {};
struct Stall {};
struct Prod {
  std::uint64_t hash;
};

class Prodder {
 public:
  using Events = tw::Events<Step, Stall>;

  Prodder(tw::Context& ctx, const Setup& setup) : setup_(setup), hash_(ctx.self()) {
    ctx.schedule(1, Step{});
    if (ctx.self() == 0 && setup.stall_seconds > 0) ctx.schedule(2.75, Stall{});
  }

  void on(tw::Context& ctx, const Step& /*step*/) {
    if (ctx.now() == setup_.engine_fault_at) {
      const tw::preempt::PlatformScope as_if_in_the_engine;
      __builtin_trap();
    }
    hash_ = setup_.work(hash_, kProdderShare);
    ctx.send(ctx.self() + kPairs, 0.25, Prod{hash_});
    ctx.schedule(1, Step{});
  }

  void on(tw::Context& /*ctx*/, const Stall& /*stall*/) const {
    const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(setup_.stall_seconds);
    while (std::chrono::steady_clock::now() < end) hazards::churn(1, 100'000);
  }

 private:
  const Setup& setup_;
  std::uint64_t hash_;
};

class Victim {
 public:
  using Events = tw::Events<Step, Prod>;

  Victim(tw::Context& ctx, const Setup& setup) : setup_(setup) { ctx.schedule(1.5, Step{}); }

  void on(tw::Context& ctx, const Step& /*step*/) {
    // Once wrong it stays wrong on this thread, so a committed event reports it.
    ctx.require(hazards::forbidden == 0, "an event was left where it must not be");
    hash_ = setup_.work(hash_, kVictimShare);
    // The delay brings the hash into the digest.
    ctx.schedule(1 + static_cast<double>(hash_ % 1024) / (1 << 30), Step{});
  }

  void on(tw::Context& /*ctx*/, const Prod& prod) { hash_ ^= prod.hash; }

  void finish(tw::Context& ctx) const { ctx.print("{:016x}\n", hash_); }

 private:
  const Setup& setup_;
  std::uint64_t hash_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  tw::Simulation sim{"hazards", "Preemption amid code that cannot be left at just any instruction"};
  Setup setup;
  std::vector<std::string> names;
  for (const hazards::Hazard& hazard : hazards::kAll) names.emplace_back(hazard.name);
  sim.option("--hazard", setup.hazard_name, "Where events spend their time").one_of(names);
  sim.option("--calls", setup.calls, "The length of events").positive();
  sim.option("--engine-fault-at", setup.engine_fault_at, "The time of a fault in platform mode");
  sim.option("--stall-seconds", setup.stall_seconds, "The length of one event at time 2.75");
  sim.default_end_time(50);
  return sim.run(argc, argv, [&](tw::Model& model) {
    setup.hazard = std::ranges::find(hazards::kAll, setup.hazard_name, &hazards::Hazard::name)->run;
    model.add<Prodder>(kPairs, setup);
    model.add<Victim>(kPairs, setup);
  });
}
