// The LP: a junction at which cars enter, or a segment of road.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <tw/tw.hpp>

#include "road_map.hpp"

namespace traffic {

/// How drivers behave. Times are in seconds.
struct Driving {
  std::uint32_t arrival_stages = 2;
  double leave_chance = 0.25;
  double speed_spread = 20.0 / 110;
  /// Per 1000 hours of driving, at the riskiest occupancy.
  double accident_rate = 0.25;
  double accident_time = 3600;
  /// Per hour of driving.
  double stop_rate = 0.2;
  double stop_time = 600;
  bool free_flow = false;
};

struct Setup {
  std::shared_ptr<const RoadMap> map;
  Driving driving;
  tw::Time warmup = 0;
  tw::Counter trips_started;
  tw::Counter trips_completed;
  tw::Counter trips_unreachable;
  tw::Counter cars_on_road;
  tw::Counter accidents;
  tw::Counter stops;
  tw::Tally travel_time;
  tw::Table<std::string_view, std::string_view, std::string_view, std::string_view, double, std::uint64_t, double,
            std::string_view, std::string_view>
      links;
};

/// A car lives only in the event that moves it, so a segment's state is a few numbers however many cars it holds.
struct Car {
  static constexpr std::uint64_t kNoTarget = UINT64_MAX;

  tw::Time trip_start;
  tw::Time link_start;
  /// A `Routes::Target`, widened so that the event has no padding.
  std::uint64_t target;
};

struct Arrival {};
struct Enter {
  Car car;
};
struct Leave {
  Car car;
};

/// One class plays both parts, so that junctions can be numbered among the segments that they feed.
class Site {
 public:
  using Events = tw::Events<Arrival, Enter, Leave>;

  Site(tw::Context& ctx, const Setup& setup);

  void on(tw::Context& ctx, const Arrival& /*arrival*/);
  void on(tw::Context& ctx, const Enter& enter);
  void on(tw::Context& ctx, const Leave& leave);
  void finish(tw::Context& ctx) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(cars_, blocked_until_, next_release_, crossings_, crossing_time_s_);
  }

 private:
  [[nodiscard]] double driving_time_s(tw::Context& ctx) const;
  void risk_accident(tw::Context& ctx);
  void cross_node(tw::Context& ctx, Car car) const;
  [[nodiscard]] const Exit* random_turn(tw::Context& ctx) const;

  const Setup& setup_;
  /// Null for a junction.
  const Segment* segment_;
  std::int64_t cars_ = 0;
  tw::Time blocked_until_ = 0;
  /// When the next car that an accident held up may leave.
  tw::Time next_release_ = 0;
  /// Of the whole link, kept by its last segment.
  std::uint64_t crossings_ = 0;
  double crossing_time_s_ = 0;
};

}  // namespace traffic
