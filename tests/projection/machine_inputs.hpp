// The inputs that describe the simulated machine, and how the engine runs on it.
#pragma once

#include "tests/projection/inputs.hpp"
#include "tests/simulated/machine/machine.hpp"

namespace tw::projection {

inline simulated::Machine read_machine(Inputs& inputs) {
  simulated::Machine machine;
  machine.ranks = inputs.count("ranks", 1);
  machine.one_host = inputs.choice<bool>("hosts", {{"many", false}, {"one", true}});
  machine.seed = inputs.count("seed", 1);
  simulated::Costs& costs = machine.costs;
  costs.idle_ns = inputs.duration_ns("idle_us", 1);
  costs.packet_ns = inputs.duration_ns("packet_us", 0.2);
  costs.latency_ns = inputs.duration_ns("latency_us", 2);
  costs.interrupt_latency_ns = inputs.duration_ns("interrupt_latency_us", 1);
  costs.interrupt_send_ns = inputs.duration_ns("interrupt_send_us", 0.5);
  costs.interrupt_take_ns = inputs.duration_ns("interrupt_take_us", 2);
  costs.tick_period_ns = inputs.duration_ns("tick_us", 50);
  return machine;
}

inline engine::Settings read_settings(Inputs& inputs) {
  using enum engine::Preempt;
  using enum engine::Progress;
  engine::Settings settings;
  settings.end_time = inputs.number("end_time", 100);
  settings.threads = inputs.count("threads", 1);
  settings.preempt = inputs.choice<engine::Preempt>(
      "preempt", {{"auto", automatic}, {"off", off}, {"poll", poll}, {"tick", tick}, {"ipi", ipi}});
  settings.progress = inputs.choice<engine::Progress>("progress", {{"shared", shared}, {"dedicated", dedicated}});
  settings.tick_alpha = inputs.number("tick_alpha", 0, -1);
  settings.load_sharing = inputs.choice<bool>("load_sharing", {{"off", false}, {"on", true}});
  return settings;
}

}  // namespace tw::projection
