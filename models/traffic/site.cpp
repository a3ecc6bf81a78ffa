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

}  // namespace

Site::Site(tw::Context& ctx, const Setup& setup) : setup_(setup), segment_(setup.map->segment(ctx.self())) {
  const Junction* junction = setup.map->junction(ctx.self());
  if (junction == nullptr) return;
  // The run starts in any stage of a gap alike, so that the rate is steady from time 0.
  const std::uint32_t stages = setup.driving.arrival_stages;
  const auto left = static_cast<std::uint32_t>(1 + ctx.random().below(stages));
  ctx.schedule(ctx.random().erlang(left, junction->mean_gap_s * left / stages), Arrival{});
}

void Site::on(tw::Context& ctx, const Arrival& /*arrival*/) {
  const RoadMap& map = *setup_.map;
  const Junction& junction = *map.junction(ctx.self());
  ctx.schedule(ctx.random().erlang(setup_.driving.arrival_stages, junction.mean_gap_s), Arrival{});

  const std::span<const Exit> exits = map.exits(junction.node);
  Car car{ctx.now(), ctx.now(), Car::kNoTarget};
  std::size_t exit = 0;
  if (junction.flow_count == 0) {
    exit = ctx.random().below(exits.size());
  } else {
    const Routes::Target target = map.pick_target(junction, ctx.random().uniform());
    if (target == Routes::kUnreachable) return ctx.count(setup_.trips_unreachable);
    car.target = target;
    exit = map.routes().next_hop(junction.node, target);
  }
  ctx.count(setup_.trips_started);
  ctx.send(exits[exit].site, 0, Enter{car});
}

void Site::on(tw::Context& ctx, const Enter& enter) {
  double time_s = segment_->free_time_s;
  if (!setup_.driving.free_flow && time_s > 0) {
    time_s = driving_time_s(ctx);
    if (ctx.random().uniform() * kHourS < setup_.driving.stop_rate * segment_->free_time_s) {
      ctx.count(setup_.stops);
      time_s += duration_s(ctx.random(), setup_.driving.stop_time);
    }
    risk_accident(ctx);
  }
  ++cars_;
  ctx.schedule(time_s, Leave{enter.car});
}

void Site::on(tw::Context& ctx, const Leave& leave) {
  if (ctx.now() < blocked_until_) {
    next_release_ = std::max(next_release_, blocked_until_) + segment_->headway_s;
    ctx.schedule(next_release_ - ctx.now(), leave);
    return;
  }
  ctx.require(cars_-- > 0, "a car left an empty segment");
  if (!segment_->ends_link) return ctx.send(ctx.self() + 1, 0, Enter{leave.car});
  if (ctx.now() >= setup_.warmup) {
    ++crossings_;
    crossing_time_s_ += ctx.now() - leave.car.link_start;
  }
  cross_node(ctx, leave.car);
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
      crossing_time_s_ > 0 ? fmt::format("{:.6g}", link.length_m * cars / crossing_time_s_ / kKmhInMps) : "";
  const std::string time = crossings_ > 0 ? fmt::format("{:.6g}", crossing_time_s_ / cars) : "";
  ctx.record(setup_.links, link.id, network.nodes[link.from].id, network.nodes[link.to].id, link.name,
             std::round(link.length_m * 1000) / 1e6, crossings_, hours > 0 ? cars / hours : 0, speed, time);
}

// A smooth maximum of the driver's own time and the time that the cars ahead need to leave at the link's capacity. So
// flow rises with occupancy towards the capacity and never falls, and a jam clears once its cause has gone.
double Site::driving_time_s(tw::Context& ctx) const {
  const double swing = ctx.random().normal(0, setup_.driving.speed_spread);
  const double own_s = segment_->free_time_s / (1 + std::clamp(swing, -kWidestSpeedSwing, kWidestSpeedSwing));
  const double queue_s = static_cast<double>(cars_) * segment_->headway_s;
  const auto fourth_power = [](double x) { return (x * x) * (x * x); };
  return std::sqrt(std::sqrt(fourth_power(own_s) + fourth_power(queue_s)));
}

// The risk peaks when the segment is half full: below that there are few cars to hit, and above it they are slow.
void Site::risk_accident(tw::Context& ctx) {
  const double peak_chance = setup_.driving.accident_rate * segment_->free_time_s * (1 / (1000 * kHourS));
  const double draw = ctx.random().uniform();
  if (draw >= peak_chance || ctx.now() < blocked_until_) return;
  const double fullness = static_cast<double>(cars_) * segment_->headway_s / (kJamLoad * segment_->free_time_s);
  const double distance = (fullness - 0.5) / kRiskWidth;
  if (draw >= peak_chance * std::exp(-distance * distance / 2)) return;
  ctx.count(setup_.accidents);
  blocked_until_ = ctx.now() + duration_s(ctx.random(), setup_.driving.accident_time);
}

void Site::cross_node(tw::Context& ctx, Car car) const {
  const RoadMap& map = *setup_.map;
  const NodeIndex node = segment_->to;
  const Exit* exit = nullptr;
  if (car.target == Car::kNoTarget) {
    exit = random_turn(ctx);
  } else if (const auto target = static_cast<Routes::Target>(car.target); map.routes().node_of(target) != node) {
    exit = &map.exits(node)[map.routes().next_hop(node, target)];
  }
  if (exit == nullptr) {
    ctx.count(setup_.trips_completed);
    ctx.observe(setup_.travel_time, ctx.now() - car.trip_start);
    return;
  }
  car.link_start = ctx.now();
  ctx.send(exit->site, 0, Enter{car});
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
