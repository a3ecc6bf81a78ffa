// Runs the events of LPs that have a history: restores a stale state, coasts forward, and takes checkpoints.
#pragma once

#include "engine/worker/activation.hpp"
#include "engine/worker/handlers.hpp"
#include "nic-offload/clock.hpp"

namespace tw::engine {

/// All but the accessor run on the activation's fiber, and may be left at any point of a handler.
class Checkpointer {
 public:
  struct Saved {
    std::size_t bytes;
    std::int64_t cost_ns;
  };

  Checkpointer(Handlers& handlers, nic::Clock& clock, const EngineCounts& counts)
      : handlers_(handlers), clock_(clock), counts_(counts) {}

  /// Calls the handler of the loaded event, with the LP's write tracker watching.
  static void call(Activation& activation, const LpRecord& lp, const Handler& handler, History& history) {
    LpMemory& memory = history.memory();
    const auto code = [&] {
      // An IPI that came during a restore or a checkpoint could do nothing, and no second one is sent.
      preempt::poll();
      handler.call(lp.state + handler.object_offset, Activation::context(), activation.event());
    };
    memory.enter();
    activation.call(lp, code, &memory);
    memory.leave();
  }

  /// Brings a stale LP up to the event last appended to its history, and loads that event. Returns the time taken,
  /// which is estimated for a state too small to be worth timing.
  std::int64_t restore_for_next_event(Activation& activation, const LpRecord& lp, History& history);
  /// Brings a stale LP up to the end of its history.
  void restore(Activation& activation, const LpRecord& lp, History& history) {
    coast_forward(activation, lp, history, 0);
  }
  /// Takes a checkpoint, and adapts the LP's interval. Fails the event if there is no room.
  Saved save(Activation& activation, History& history);

  /// The sum of what `restore_for_next_event` has returned.
  [[nodiscard]] std::int64_t coasting_ns() const { return coasting_ns_; }

 private:
  /// Returns how many events it ran.
  std::size_t coast_forward(Activation& activation, const LpRecord& lp, History& history, std::size_t events_to_spare);

  Handlers& handlers_;
  nic::Clock& clock_;
  const EngineCounts& counts_;
  std::int64_t coasting_ns_ = 0;
};

}  // namespace tw::engine
