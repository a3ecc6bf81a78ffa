// The check that the roads can carry the demand.
#pragma once

#include "network.hpp"
#include "road_map.hpp"

namespace traffic {

/// Puts `demand`, which `map` was made from, on its free-flow routes, and names the links that it overloads most at
/// any time.
void warn_of_overload(const RoadMap& map, const Demand& demand, bool cars_reroute, Warnings& warnings);

}  // namespace traffic
