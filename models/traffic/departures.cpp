#include "departures.hpp"

#include <algorithm>
#include <optional>
#include <span>

namespace traffic {
namespace {

/// How long a gap of `steady_s` at the steady rate takes under `steps`, or nothing if they end first. Stretching the
/// gaps in this way gives each step its expected number of cars, however short the step is.
std::optional<double> stretched_s(std::span<const ProfileStep> steps, tw::Time now, double steady_s) {
  const auto end_of = [](const ProfileStep& step) { return static_cast<double>(step.period.end_s); };
  for (auto step = std::ranges::upper_bound(steps, now, {}, end_of); step != steps.end(); ++step) {
    const tw::Time from = std::max<double>(now, step->period.start_s);
    const double room_s = (end_of(*step) - from) * step->factor;
    if (steady_s < room_s) return from - now + steady_s / step->factor;
    steady_s -= room_s;
  }
  return std::nullopt;
}

std::optional<double> gap_s(const RoadMap& map, const Junction& junction, tw::Time now, double steady_s) {
  if (!junction.period.whole_run()) {
    const ProfileStep step{junction.period};
    return stretched_s({&step, 1}, now, steady_s);
  }
  return map.profile().empty() ? steady_s : stretched_s(map.profile(), now, steady_s);
}

// The car is sent a whole gap ahead, which lets workers run far apart.
void plan_trip(tw::Context& ctx, const Setup& setup, const RouteChoice& choice, double steady_s) {
  const RoadMap& map = *setup.map;
  const Junction& junction = *map.junction(ctx.self());
  const std::optional<double> delay_s = gap_s(map, junction, ctx.now(), steady_s);
  if (!delay_s) return;
  const tw::Time start = ctx.now() + *delay_s;
  if (junction.flow_count == 0) {
    const std::span<const Exit> exits = map.exits(junction.node);
    ctx.send(exits[ctx.random().below(exits.size())].site, *delay_s, Enter{start, start, kNoGoal});
    ctx.schedule(*delay_s, StartTrip{true});
    return;
  }
  const Routes::Target target = map.pick_target(junction, ctx.random().uniform());
  const bool reachable = target != Routes::kUnreachable;
  if (reachable) {
    const auto group = static_cast<std::uint32_t>(setup.reroute_every > 0 ? ctx.random().below(kRouteGroups) : 0);
    const Goal goal = goal_of(target, group);
    ctx.send(choice.towards(map, junction.node, goal).site, *delay_s, Enter{start, start, goal});
  }
  ctx.schedule(*delay_s, StartTrip{reachable});
}

}  // namespace

void plan_first_trip(tw::Context& ctx, const Setup& setup, const RouteChoice& choice) {
  // The run starts in any stage of a gap alike, so that the rate is steady from time 0.
  const std::uint32_t stages = setup.driving.arrival_stages;
  const auto left = static_cast<std::uint32_t>(1 + ctx.random().below(stages));
  plan_trip(ctx, setup, choice, ctx.random().erlang(left, setup.map->junction(ctx.self())->mean_gap_s * left / stages));
}

void start_trip(tw::Context& ctx, const Setup& setup, const RouteChoice& choice, const StartTrip& start) {
  ctx.count(start.reachable ? setup.trips_started : setup.trips_unreachable);
  plan_trip(ctx, setup, choice,
            ctx.random().erlang(setup.driving.arrival_stages, setup.map->junction(ctx.self())->mean_gap_s));
}

}  // namespace traffic
