// How a junction starts trips.
#pragma once

#include <tw/tw.hpp>

#include "route_choice.hpp"
#include "setup.hpp"

namespace traffic {

/// A car reaches a segment.
struct Enter {
  tw::Time trip_start;
  tw::Time link_start;
  Goal goal;
};

/// A trip falls due at a junction, at the very time of its first `Enter`.
struct StartTrip {
  bool reachable;
};

/// For a junction's constructor.
void plan_first_trip(tw::Context& ctx, const Setup& setup, const RouteChoice& choice);
/// Counts the trip, and plans the next.
void start_trip(tw::Context& ctx, const Setup& setup, const RouteChoice& choice, const StartTrip& start);

}  // namespace traffic
