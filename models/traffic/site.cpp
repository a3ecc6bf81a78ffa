#include "site.hpp"

#include <algorithm>
#include <cmath>

#include "driver.hpp"

namespace traffic {
namespace {

double smooth_maximum(double a, double b) { return std::sqrt(std::sqrt((a * a) * (a * a) + (b * b) * (b * b))); }

/// The time t for which t = own (1 + 0.15 (flow / capacity)^4), where the flow is the cars ahead over t. `queue_s` is
/// those cars over the capacity. Newton's method falls to it from above.
double bpr_time_s(double own_s, double queue_s) {
  const double load = 0.15 * own_s * (queue_s * queue_s) * (queue_s * queue_s);
  for (double time_s = own_s + queue_s;;) {
    const double cube = time_s * time_s * time_s;
    const double next_s = time_s - (cube * time_s * (time_s - own_s) - load) / (cube * (5 * time_s - 4 * own_s));
    if (!(next_s < time_s)) return std::max(time_s, own_s);
    time_s = next_s;
  }
}

}  // namespace

Site::Site(tw::Context& ctx, const Setup& setup) : setup_(setup), segment_(setup.map->segment(ctx.self())) {
  if (segment_ == nullptr) plan_first_trip(ctx, setup, choice_);
}

void Site::on(tw::Context& ctx, const Enter& car) {
  const double time_s = crossing_time_s(ctx);
  ++cars_;
  if (!segment_->ends_link) {
    ctx.send(ctx.self() + 1, time_s, car);
  } else if (const Exit* exit = choice_.after(ctx, setup_, *segment_, car.goal)) {
    ctx.send(exit->site, time_s, Enter{car.trip_start, ctx.now() + time_s, car.goal});
  } else {
    ctx.schedule(time_s, EndTrip{car.trip_start, car.link_start});
    return;
  }
  ctx.schedule(time_s, Leave{car.link_start});
}

void Site::on(tw::Context& ctx, const Leave& leave) {
  ctx.require(cars_-- > 0, "a car left an empty segment");
  statistics_.count(setup_, *segment_, leave.link_start, ctx.now());
}

void Site::on(tw::Context& ctx, const EndTrip& end) {
  on(ctx, Leave{end.link_start});
  ctx.count(setup_.trips_completed);
  ctx.observe(setup_.travel_time, ctx.now() - end.trip_start);
}

void Site::on(tw::Context& ctx, const AskDelay& /*ask*/) const {
  if (cars_ == 0) return;
  const double free_s = segment_->free_time_s;
  const bool never_delays = setup_.driving.free_flow || free_s == 0;
  report_delay(ctx, setup_, *segment_, never_delays ? 0 : time_in_traffic_s(ctx.now(), free_s) - free_s);
}

void Site::finish(tw::Context& ctx) const {
  ctx.count(setup_.cars_on_road, cars_);
  if (segment_ != nullptr) statistics_.report(ctx, setup_, *segment_);
}

double Site::crossing_time_s(tw::Context& ctx) {
  if (setup_.driving.free_flow || segment_->free_time_s == 0) return segment_->free_time_s;
  const double own_s = draw_driving_time_s(ctx.random(), setup_.driving, *segment_);
  const double stop_s = draw_stop_s(ctx, setup_, *segment_);
  risk_accident(ctx);
  if (ctx.now() < queued_until_ && setup_.dynamics != Dynamics::bpr) queued_until_ += segment_->headway_s;
  return time_in_traffic_s(ctx.now(), own_s) + stop_s;
}

double Site::time_in_traffic_s(tw::Time now, double own_s) const {
  if (now < queued_until_) return queued_until_ - now + own_s;
  const double queue_s = static_cast<double>(cars_) * segment_->headway_s;
  if (setup_.dynamics == Dynamics::bpr) return bpr_time_s(own_s, queue_s);
  // The second is the time that the cars ahead need to leave at the link's capacity. So flow rises with occupancy
  // towards the capacity and never falls, and a jam clears once its cause has gone.
  return smooth_maximum(own_s, queue_s);
}

void Site::risk_accident(tw::Context& ctx) {
  const double peak_chance = peak_accident_chance(setup_.driving, *segment_);
  const double draw = ctx.random().uniform();
  if (draw >= peak_chance || ctx.now() < queued_until_) return;
  if (draw >= peak_chance * std::exp(-risk_exponent(*segment_, static_cast<double>(cars_)))) return;
  ctx.count(setup_.accidents);
  queued_until_ = ctx.now() + draw_duration_s(ctx.random(), setup_.driving.accident_time);
}

}  // namespace traffic
