// The code that runs as the LPs' own. It alone is built with store hooks.
#include "engine/state/store_sink.hpp"
#include "engine/worker/activation.hpp"
#include "tests/simulated/machine/node.hpp"
#include "tests/simulated/tester/subject.hpp"

namespace tw::simulated {
namespace {

/// Around calls to the tester, which write to no LP. `--checkpoint hooks` would otherwise lose track in every event,
/// and compare the whole state.
class Unhooked {
 public:
  Unhooked() = default;
  Unhooked(const Unhooked&) = delete;
  Unhooked& operator=(const Unhooked&) = delete;
  ~Unhooked() { engine::store_sink = sink_; }

 private:
  engine::Shadow* sink_ = std::exchange(engine::store_sink, nullptr);
};

}  // namespace

Mishap EngineWorld::begin(Context& /*ctx*/, const Step& step) const {
  const Unhooked unhooked;
  if (oracle.begin(step, engine::Activation::current().event().key)) return Mishap::none;
  const std::uint64_t bits = mix(step.hash, step.number);
  if (static_cast<double>(bits % 1000) >= 1000 * plan.doomed_mishap) return Mishap::none;
  return plan.doomed_mishaps[(bits >> 32) % plan.doomed_mishaps.size()];
}

void EngineWorld::end(const Step& step) const {
  const Unhooked unhooked;
  oracle.end(step);
}

void EngineWorld::work(std::int64_t ns) {
  const Unhooked unhooked;
  if (Scheduler::running() != nullptr) return compute(ns);
  for (std::int64_t i = 0; i < ns; ++i) asm volatile("nop; nop; nop; nop");
}

void EngineWorld::suffer(Context& ctx, Mishap mishap) const {
  switch (mishap) {
    case Mishap::none:
      return;
    case Mishap::stop:
      return ctx.stop();
    case Mishap::exception:
      throw std::runtime_error("as planned");
    case Mishap::requirement:
      return ctx.require(false, "as planned");
    case Mishap::bad_send:
      return ctx.send(ctx.lp_count(), 1, Nudge{});
    case Mishap::null_store: {
      volatile int* volatile nowhere = nullptr;
      *nowhere = 1;
      return;
    }
    case Mishap::not_finite:
      return ctx.observe(tally, engine::kNever);
    case Mishap::endless_loop:
      while (true) work(1'000'000'000);
    case Mishap::gluttony:
      // Never freed: the rollback must do that.
      void* volatile feast = std::malloc(feast_bytes);
      static_cast<void>(feast);
  }
}

void populate(detail::Population& population, const EngineWorld& world) {
  Model model{population};
  for (const Plan::Lp& lp : world.plan.lps) {
    lp.wide ? model.add<Actor<EngineWorld, kWideWords>>(1, &world.plan, &world)
            : model.add<Actor<EngineWorld, kNarrowWords>>(1, &world.plan, &world);
  }
  if (world.plan.hinted_groups != 0) model.group_by([&](LpId lp) { return lp % world.plan.hinted_groups; });
  population.close();
}

}  // namespace tw::simulated
