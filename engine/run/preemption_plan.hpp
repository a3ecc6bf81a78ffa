// How hard to preempt, from the options and the interrupter's costs.
#pragma once

#include "engine/job/settings.hpp"
#include "nic-offload/port.hpp"

namespace tw::engine {

struct PreemptionPlan {
  nic::Escalation escalation;
  /// 0 for no ticks.
  std::int64_t tick_period_ns = 0;
};

PreemptionPlan plan_preemption(const Settings& settings, const preempt::Interrupter& interrupter);

}  // namespace tw::engine
