// A victim that runs ahead of its slower prodder stays in a hazard until the prodder's message undoes the event.
// Each prod answers a request of the victim's, so the prodder cannot get ahead however the threads are scheduled.
#include <tw/tw.hpp>

#include <chrono>
#include <limits>
#include <string>
#include <vector>

#include "preempt/thread_state.hpp"
#include "tests/preempt/hazards.hpp"

namespace {

constexpr tw::LpId kPairs = 2;
/// The length of a victim's event and of a prodder's, in multiples of --calls.
constexpr int kVictimShare = 1;
constexpr int kProdderShare = 3;

struct Setup {
  std::string hazard_name = "libm";
  int calls = 10;
  double engine_fault_at = std::numeric_limits<double>::infinity();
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
    ctx.schedule(1.4, Step{});
    if (ctx.self() == 0 && setup.stall_seconds > 0) ctx.schedule(2.75, Stall{});
  }

  void on(tw::Context& ctx, const Step& /*step*/) {
    if (ctx.now() >= setup_.engine_fault_at) {
      const tw::preempt::PlatformScope as_if_in_the_engine;
      __builtin_trap();
    }
    hash_ = setup_.work(hash_, kProdderShare);
    ctx.send(ctx.self() + kPairs, 0.05, Prod{hash_});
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
    do {
      hash_ = setup_.work(hash_, kVictimShare);
    } while (!prodded_);
    prodded_ = false;
    ctx.send(ctx.self() - kPairs, 0.9, Step{});
    // The delay brings the hash into the digest.
    ctx.schedule(1 + static_cast<double>(hash_ % 1024) / (1 << 30), Step{});
  }

  void on(tw::Context& /*ctx*/, const Prod& prod) {
    hash_ ^= prod.hash;
    prodded_ = true;
  }

  void finish(tw::Context& ctx) const { ctx.print("{:016x}\n", hash_); }

 private:
  const Setup& setup_;
  std::uint64_t hash_ = 0;
  /// Volatile, since the compiler may assume that a loop without side effects ends.
  volatile bool prodded_ = false;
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
