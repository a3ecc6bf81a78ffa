// What a seed picks.
#pragma once

#include <string>

#include "tests/simulated/machine/machine.hpp"
#include "tests/simulated/tester/reference.hpp"

namespace tw::simulated {

/// One run of a model. Several in turn, each resuming from the last snapshot, make a trial.
struct Leg {
  Machine machine;
  engine::Settings settings;
  bool forces_migrations = false;
  /// How many times the LPs are to be placed afresh at random, and the chance of that at each GVT round.
  int forced_placements = 0;
  double placement_chance = 0;
  /// How many times events are to run bare within a window chosen at random, and the chance of a pause for that at each
  /// pass. Afterwards the engine chooses.
  int forced_windows = 0;
  double window_pause_chance = 0;
  /// At each step: that the sink's disk stalls, or goes on.
  double sink_stall_chance = 0;
  /// The limit is so low that even the sequential run may not fit.
  bool may_run_out_of_memory = false;
  /// Sent to one rank once GVT has passed so many events; 0 for none.
  int signal = 0;
  int signalled_rank = 0;
  std::size_t signal_after_events = 0;
};

Plan choose_plan(Dice& dice);
Leg choose_leg(Dice& dice, const Plan& plan, const Answer& answer, bool last);
/// Any blocks at all, for any number of workers up to `threads`.
engine::Assignment choose_assignment(Dice& dice, std::uint32_t groups, int workers);
/// Often the model's true lookahead, and often far more.
engine::WindowPlan choose_window(Dice& dice, const Plan& plan);
/// Any LP on any worker, often of only some of the ranks.
engine::Placement choose_placement(Dice& dice, const Plan& plan, const Leg& leg);

std::string describe(const Plan& plan, const Answer& answer);
std::string describe(const Leg& leg);

}  // namespace tw::simulated
