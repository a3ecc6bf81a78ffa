// Routes that respond to congestion. In each round a monitor asks every segment for its delay, routers search for the
// quickest routes of one group of cars, and the sites before each node get the hops that changed there.
#pragma once

#include <tw/tw.hpp>

#include "setup.hpp"

namespace traffic {

/// The monitor's question to every site. A segment that holds a car, or is blocked, answers with `report_delay`.
struct AskDelay {};

/// `delay_s` is what a car that entered the segment now would lose against the free-flow time.
void report_delay(tw::Context& ctx, const Setup& setup, const Segment& segment, double delay_s);

/// Adds the monitor and the routers, after the sites.
void add_rerouting(tw::Model& model, const Setup& setup);

}  // namespace traffic
