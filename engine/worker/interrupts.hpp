// A worker's side of preemption: which flag its handler polls, and whether it gets extra ticks.
#pragma once

#include <utility>

#include "engine/worker/activation.hpp"
#include "engine/worker/seat.hpp"
#include "nic-offload/payoff.hpp"
#include "nic-offload/port.hpp"
#include "nic-offload/tick_policy.hpp"

namespace tw::engine {

class Interrupts {
 public:
  /// `tick_period_ns` is 0 for no ticks.
  Interrupts(const Settings& settings, nic::Port& port, Seat& seat, std::int64_t tick_period_ns)
      : port_(port),
        preempts_(settings.preempt != Preempt::off),
        payoff_(settings.preempt == Preempt::automatic),
        tick_policy_(seat.line != nullptr ? tick_period_ns : 0, settings.tick_alpha) {
    take_seat(seat);
  }
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;

  /// Interrupts go to that seat's thread from now on.
  void take_seat(Seat& seat) {
    seat_ = &seat;
    port_.connect(seat.line, seat.guards);
  }

  /// Lowers the flag that only the watchdog raises, and has `activation` poll it.
  void watch_idle_flag(Activation& activation) { activation.watch(port_.idle_flag()); }
  /// A flag saves nothing if it is seen only as the event sends, at its end. So `auto` also asks for a way of leaving
  /// the event sooner.
  [[nodiscard]] bool worth_arming(std::int64_t expected_ns) const {
    if (expected_ns < thresholds().flag_ns) return false;
    return !payoff_.adapts() || tick_policy_.mean_calls() >= kCallsThroughout || tick_policy_.wanted_period_ns() != 0 ||
           port_.could_send_ipi(expected_ns, thresholds().ipi_scale);
  }
  /// Has the event interrupted by any message that is not later than it.
  void arm(Activation& activation, nic::RunningEvent event) {
    if (!preempts_) return;
    event.ipi_scale = thresholds().ipi_scale;
    event.worth_a_doorbell = event.expected_ns >= thresholds().doorbell_ns;
    armed_ = true;
    activation.watch(port_.arm(event));
  }
  void disarm(Activation& activation) {
    if (!std::exchange(armed_, false)) return;
    port_.disarm();
    watch_idle_flag(activation);
  }
  /// Once an event has been parked, and before it is disarmed: which step of the escalation did that. `none` if it was
  /// the watchdog's interrupt, or if the event had not begun.
  preempt::Trigger take_trigger() {
    const preempt::Trigger trigger = std::exchange(preempt::this_thread.parked_by, preempt::Trigger::none);
    return armed_ && (trigger != preempt::Trigger::ipi || port_.was_sent_ipi()) ? trigger : preempt::Trigger::none;
  }
  /// For the watchdog: on entering the dispatch loop, and on leaving it.
  void note_progress() { port_.beat(); }

  void note_event(std::int64_t duration_ns, std::uint32_t engine_calls) {
    tick_policy_.sample(duration_ns, engine_calls);
  }
  void note_totals(const nic::Payoff::Totals& totals) { payoff_.observe(totals); }
  [[nodiscard]] const nic::Thresholds& thresholds() const { return payoff_.thresholds(); }
  void tick_if_it_pays() { seat_->set_ticks(tick_policy_.wanted_period_ns()); }
  void stop_ticks() { seat_->set_ticks(0); }

 private:
  /// Events with so many calls to the engine are taken to make them as they work, and not only in their last lines.
  static constexpr double kCallsThroughout = 8;

  nic::Port& port_;
  Seat* seat_ = nullptr;
  bool preempts_;
  bool armed_ = false;
  nic::Payoff payoff_;
  nic::TickPolicy tick_policy_;
};

}  // namespace tw::engine
