#include "queue_site.hpp"

#include <algorithm>
#include <tuple>

#include "driver.hpp"

namespace traffic {
namespace {

/// How long a ring of full segments stands before each passes a car on.
constexpr double kGridlockS = 10;
constexpr double kNewestWaitWeight = 1.0 / 16;

}  // namespace

QueueSite::QueueSite(tw::Context& ctx, const Setup& setup) : setup_(setup), segment_(setup.map->segment(ctx.self())) {
  if (segment_ == nullptr) plan_first_trip(ctx, setup, choice_);
}

void QueueSite::on(tw::Context& ctx, const Enter& car) {
  const Car starter{car.trip_start, car.link_start, car.goal, 0};
  if (waiting_.empty() && !is_full()) return take(ctx, starter);
  if (starting_.empty()) waiting_.push_back({starter, ctx.now(), kNoSite});
  starting_.push_back(starter);
}

void QueueSite::on(tw::Context& ctx, const ReachEnd& /*reach*/) {
  if (ctx.now() < blocked_until_) return plan_exit(ctx);
  const Car& car = cars_.front();
  asked_at_ = ctx.now();
  if (!segment_->ends_link) {
    next_ = ctx.self() + 1;
  } else if (const Exit* exit = choice_.after(ctx, setup_, *segment_, car.goal)) {
    next_ = exit->site;
  } else {
    ctx.count(setup_.trips_completed);
    ctx.observe(setup_.travel_time, ctx.now() - car.trip_start);
    return drop_first_car(ctx);
  }
  ctx.send(next_, 0, AskRoom{car.trip_start, car.link_start, car.goal, ctx.self()});
}

void QueueSite::on(tw::Context& ctx, const AskRoom& ask) {
  const Car car{ask.trip_start, ask.link_start, ask.goal, 0};
  const auto from = static_cast<SiteIndex>(ask.from);
  if (waiting_.empty() && !is_full()) {
    take(ctx, car);
    ctx.send(from, 0, CarTaken{});
  } else {
    waiting_.push_back({car, ctx.now(), from});
    ctx.schedule(kGridlockS, FindRing{ctx.now(), from, from});
  }
}

void QueueSite::on(tw::Context& ctx, const CarTaken& /*taken*/) {
  next_ = kNoSite;
  drop_first_car(ctx);
}

// A search ends at any segment that was blocked later than its own. So of a ring's searches only that of the segment
// which closed it gets round, and the ring turns once.
void QueueSite::on(tw::Context& ctx, const FindRing& find) {
  const auto request = std::ranges::find(waiting_, find.from, &Request::from);
  if (request == waiting_.end() || std::tie(request->since, request->from) > std::tie(find.since, find.first)) return;
  if (next_ == kNoSite) return;
  if (ctx.self() != find.first) return ctx.send(next_, 0, FindRing{find.since, find.first, ctx.self()});
  ctx.count(setup_.gridlocks);
  take_request_of(ctx, find.from);
  ctx.send(next_, 0, TurnRing{ctx.self(), ctx.self()});
}

// Each segment takes a car before it hears that its own was taken, so no car from outside the ring gets the room.
void QueueSite::on(tw::Context& ctx, const TurnRing& turn) {
  ctx.send(turn.from, 0, CarTaken{});
  if (ctx.self() == turn.first) return;
  take_request_of(ctx, turn.from);
  ctx.send(next_, 0, TurnRing{turn.first, ctx.self()});
}

void QueueSite::on(tw::Context& ctx, const AskDelay& /*ask*/) const {
  if (cars_.empty()) return;
  // A full road ahead lets cars out more slowly than the capacity does. One that has stopped them for long is expected
  // to do so for as long again.
  const double gap_s = headway_s() + mean_wait_s_;
  tw::Time exit = std::max(ctx.now() + (next_ == kNoSite ? 0 : ctx.now() - asked_at_), blocked_until_);
  for (const Car& car : cars_) exit = std::max(exit, car.due) + gap_s;
  exit += static_cast<double>(starting_.size()) * gap_s;
  report_delay(ctx, setup_, *segment_, exit - ctx.now() - segment_->free_time_s);
}

void QueueSite::finish(tw::Context& ctx) const {
  ctx.count(setup_.cars_on_road, std::ssize(cars_) + std::ssize(starting_));
  if (segment_ != nullptr) statistics_.report(ctx, setup_, *segment_);
}

// A segment that takes no time holds one car, so that a queue reaches back through it.
bool QueueSite::is_full() const {
  if (setup_.driving.free_flow || cars_.empty()) return false;
  return static_cast<double>(cars_.size()) * segment_->headway_s >= kJamLoad * segment_->free_time_s;
}

void QueueSite::take(tw::Context& ctx, Car car) {
  if (segment_->starts_link) car.link_start = ctx.now();
  car.due = ctx.now() + segment_->free_time_s;
  if (!never_delays()) {
    const double own_s = draw_driving_time_s(ctx.random(), setup_.driving, *segment_);
    car.due = ctx.now() + own_s + draw_stop_s(ctx, setup_, *segment_);
    risk_accident(ctx);
  }
  cars_.push_back(car);
  if (cars_.size() == 1) plan_exit(ctx);
}

void QueueSite::take_request_of(tw::Context& ctx, SiteIndex from) {
  const auto request = std::ranges::find(waiting_, from, &Request::from);
  ctx.require(request != waiting_.end(), "a car was taken that did not ask for room");
  take(ctx, request->car);
  waiting_.erase(request);
}

void QueueSite::fill_from_waiting(tw::Context& ctx) {
  while (!waiting_.empty() && !is_full()) {
    const SiteIndex from = waiting_.front().from;
    take_request_of(ctx, from);
    if (from != kNoSite) {
      ctx.send(from, 0, CarTaken{});
      continue;
    }
    starting_.pop_front();
    if (!starting_.empty()) waiting_.push_back({starting_.front(), ctx.now(), kNoSite});
  }
}

void QueueSite::risk_accident(tw::Context& ctx) {
  if (ctx.random().uniform() >= peak_accident_chance(setup_.driving, *segment_) || ctx.now() < blocked_until_) return;
  // An exponential draw exceeds x with the chance e to the minus x, and needs no libm.
  if (ctx.random().exponential(1) < risk_exponent(*segment_, static_cast<double>(cars_.size()))) return;
  ctx.count(setup_.accidents);
  blocked_until_ = ctx.now() + draw_duration_s(ctx.random(), setup_.driving.accident_time);
}

void QueueSite::plan_exit(tw::Context& ctx) const {
  ctx.schedule(std::max({ctx.now(), cars_.front().due, next_exit_, blocked_until_}) - ctx.now(), ReachEnd{});
}

void QueueSite::drop_first_car(tw::Context& ctx) {
  statistics_.count(setup_, *segment_, cars_.front().link_start, ctx.now());
  cars_.pop_front();
  mean_wait_s_ += kNewestWaitWeight * (ctx.now() - asked_at_ - mean_wait_s_);
  next_exit_ = ctx.now() + headway_s();
  if (!cars_.empty()) plan_exit(ctx);
  fill_from_waiting(ctx);
}

}  // namespace traffic
