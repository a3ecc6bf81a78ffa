#include "site.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "input/units.hpp"

namespace traffic {
namespace {

/// Speeds stay within this share of the link's, on either side.
constexpr double kWidestSpeedSwing = 0.75;
/// A full segment holds this many times the cars that it does when it flows freely at its capacity.
constexpr double kJamLoad = 4;
/// The standard deviation of the bell curve of risk, as a share of a full segment.
constexpr double kRiskWidth = 0.2;

/// Gaussian, with half the mean for a standard deviation, and cut off evenly so that the mean holds.
double duration_s(tw::Random& random, double mean_s) {
  return std::clamp(random.normal(mean_s, mean_s / 2), 0.0, 2 * mean_s);
}

double smooth_maximum(double a, double b) { return std::sqrt(std::sqrt((a * a) * (a * a) + (b * b) * (b * b))); }

}  // namespace

Site::Site(tw::Context& ctx, const Setup& setup) : setup_(setup), segment_(setup.map->segment(ctx.self())) {
  const Junction* junction = setup.map->junction(ctx.self());
  if (junction == nullptr) return;
  // The run starts in any stage of a gap alike, so that the rate is steady from time 0.
  const std::uint32_t stages = setup.driving.arrival_stages;
  const auto left = static_cast<std::uint32_t>(1 + ctx.random().below(stages));
  plan_trip(ctx, ctx.random().erlang(left, junction->mean_gap_s * left / stages));
}

void Site::on(tw::Context& ctx, const StartTrip& start) {
  ctx.count(start.reachable ? setup_.trips_started : setup_.trips_unreachable);
  plan_trip(ctx, ctx.random().erlang(setup_.driving.arrival_stages, setup_.map->junction(ctx.self())->mean_gap_s));
}

void Site::on(tw::Context& ctx, const Enter& car) {
  const double time_s = crossing_time_s(ctx);
  ++cars_;
  if (!segment_->ends_link) {
    ctx.send(ctx.self() + 1, time_s, car);
  } else if (const Exit* exit = next_link(ctx, car)) {
    ctx.send(exit->site, time_s, Enter{car.trip_start, ctx.now() + time_s, car.target});
  } else {
    ctx.schedule(time_s, EndTrip{car.trip_start, car.link_start});
    return;
  }
  ctx.schedule(time_s, Leave{car.link_start});
}

void Site::on(tw::Context& ctx, const Leave& leave) {
  ctx.require(cars_-- > 0, "a car left an empty segment");
  if (ctx.now() < setup_.warmup) return;
  ++crossings_;
  total_time_s_ += ctx.now() - leave.link_start;
}

void Site::on(tw::Context& ctx, const EndTrip& end) {
  on(ctx, Leave{end.link_start});
  ctx.count(setup_.trips_completed);
  ctx.observe(setup_.travel_time, ctx.now() - end.trip_start);
}

void Site::finish(tw::Context& ctx) const {
  ctx.count(setup_.cars_on_road, cars_);
  if (segment_ == nullptr || !segment_->ends_link) return;
  const Network& network = setup_.map->network();
  const Link& link = network.links[segment_->link];
  const auto cars = static_cast<double>(crossings_);
  const double hours = (ctx.now() - setup_.warmup) / kHourS;
  // A mean of nothing is an empty cell, which no spreadsheet takes for zero.
  const std::string speed =
      total_time_s_ > 0 ? fmt::format("{:.6g}", link.length_m * cars / total_time_s_ / kKmhInMps) : "";
  const std::string time = crossings_ > 0 ? fmt::format("{:.6g}", total_time_s_ / cars) : "";
  ctx.record(setup_.links, link.id, network.nodes[link.from].id, network.nodes[link.to].id, link.name,
             std::round(link.length_m * 1000) / 1e6, crossings_, hours > 0 ? cars / hours : 0, speed, time);
}

void Site::plan_trip(tw::Context& ctx, double delay_s) const {
  const RoadMap& map = *setup_.map;
  const Junction& junction = *map.junction(ctx.self());
  const std::span<const Exit> exits = map.exits(junction.node);
  const tw::Time start = ctx.now() + delay_s;
  if (junction.flow_count == 0) {
    ctx.send(exits[ctx.random().below(exits.size())].site, delay_s, Enter{start, start, Enter::kNoTarget});
    ctx.schedule(delay_s, StartTrip{true});
    return;
  }
  const Routes::Target target = map.pick_target(junction, ctx.random().uniform());
  const bool reachable = target != Routes::kUnreachable;
  if (reachable)
    ctx.send(exits[map.routes().next_hop(junction.node, target)].site, delay_s, Enter{start, start, target});
  ctx.schedule(delay_s, StartTrip{reachable});
}

double Site::crossing_time_s(tw::Context& ctx) {
  const Driving& driving = setup_.driving;
  if (driving.free_flow || segment_->free_time_s == 0) return segment_->free_time_s;
  const double swing = ctx.random().normal(0, driving.speed_spread);
  const double own_s = segment_->free_time_s / (1 + std::clamp(swing, -kWidestSpeedSwing, kWidestSpeedSwing));
  double stop_s = 0;
  if (ctx.random().uniform() * kHourS < driving.stop_rate * segment_->free_time_s) {
    ctx.count(setup_.stops);
    stop_s = duration_s(ctx.random(), driving.stop_time);
  }
  risk_accident(ctx);
  if (ctx.now() < queued_until_) {
    queued_until_ += segment_->headway_s;
    return queued_until_ - ctx.now() + own_s + stop_s;
  }
  // The second is the time that the cars ahead need to leave at the link's capacity. So flow rises with occupancy
  // towards the capacity and never falls, and a jam clears once its cause has gone.
  return smooth_maximum(own_s, static_cast<double>(cars_) * segment_->headway_s) + stop_s;
}

// The risk peaks when the segment is half full: below that there are few cars to hit, and above it they are slow.
void Site::risk_accident(tw::Context& ctx) {
  const double peak_chance = setup_.driving.accident_rate * segment_->free_time_s * (1 / (1000 * kHourS));
  const double draw = ctx.random().uniform();
  if (draw >= peak_chance || ctx.now() < queued_until_) return;
  const double fullness = static_cast<double>(cars_) * segment_->headway_s / (kJamLoad * segment_->free_time_s);
  const double distance = (fullness - 0.5) / kRiskWidth;
  if (draw >= peak_chance * std::exp(-distance * distance / 2)) return;
  ctx.count(setup_.accidents);
  queued_until_ = ctx.now() + duration_s(ctx.random(), setup_.driving.accident_time);
}

const Exit* Site::next_link(tw::Context& ctx, const Enter& car) const {
  if (car.target == Enter::kNoTarget) return random_turn(ctx);
  const Routes& routes = setup_.map->routes();
  const auto target = static_cast<Routes::Target>(car.target);
  if (routes.node_of(target) == segment_->to) return nullptr;
  return &setup_.map->exits(segment_->to)[routes.next_hop(segment_->to, target)];
}

// Null if the car leaves the network, as it must at a centroid and where it could only turn back.
const Exit* Site::random_turn(tw::Context& ctx) const {
  if (!setup_.map->passable(segment_->to) || ctx.random().chance(setup_.driving.leave_chance)) return nullptr;
  const std::span<const Exit> exits = setup_.map->exits(segment_->to);
  if (std::ranges::all_of(exits, [&](const Exit& exit) { return exit.to == segment_->from; })) return nullptr;
  for (;;) {
    const Exit& exit = exits[ctx.random().below(exits.size())];
    if (exit.to != segment_->from) return &exit;
  }
}

}  // namespace traffic
