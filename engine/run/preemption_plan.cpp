#include "engine/run/preemption_plan.hpp"

#include <algorithm>

namespace tw::engine {

PreemptionPlan plan_preemption(const Settings& settings, const preempt::Interrupter& interrupter) {
  constexpr double kLatenciesPerThreshold = 10;
  const double latency_ns =
      settings.ipi_latency_us ? *settings.ipi_latency_us * 1e3 : static_cast<double>(interrupter.latency_ns());
  const auto whole = [](double ns) { return static_cast<std::int64_t>(std::min(ns, 1e18)); };
  PreemptionPlan plan;
  plan.escalation = {settings.preempt == Preempt::automatic || settings.preempt == Preempt::ipi,
                     whole(kLatenciesPerThreshold * latency_ns),
                     whole(settings.ipi_beta * kLatenciesPerThreshold * latency_ns)};
  // Beside IPIs a steady tick seldom pays, so `auto` ticks only when given a period.
  const bool ticks = settings.preempt == Preempt::tick || settings.preempt == Preempt::ipi ||
                     (settings.preempt == Preempt::automatic && settings.tick_us);
  if (ticks)
    plan.tick_period_ns = settings.tick_us ? whole(*settings.tick_us * 1e3) : interrupter.affordable_tick_period_ns();
  return plan;
}

}  // namespace tw::engine
