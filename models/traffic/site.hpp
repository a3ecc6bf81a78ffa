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
  double speed_spread = 0.18;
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

/// A car reaches a segment. It lives only in its events, so a segment's state is a few numbers however many cars it
/// holds. Its way on is settled at once and sent a whole crossing ahead, which lets workers run far apart.
struct Enter {
  static constexpr std::uint64_t kNoTarget = UINT64_MAX;

  tw::Time trip_start;
  tw::Time link_start;
  /// A `Routes::Target`, widened so that the event has no padding.
  std::uint64_t target;
};

/// A car leaves a segment for the next, at the very time of its `Enter` there.
struct Leave {
  tw::Time link_start;
};

/// A car leaves a segment and the network.
struct EndTrip {
  tw::Time trip_start;
  tw::Time link_start;
};

/// A trip falls due at a junction, at the very time of its first `Enter`.
struct StartTrip {
  bool reachable;
};

/// One class plays both parts, so that junctions can be numbered among the segments that they feed.
class Site {
 public:
  using Events = tw::Events<StartTrip, Enter, Leave, EndTrip>;
  static constexpr bool movable = true;

  Site(tw::Context& ctx, const Setup& setup);

  void on(tw::Context& ctx, const StartTrip& start);
  void on(tw::Context& ctx, const Enter& car);
  void on(tw::Context& ctx, const Leave& leave);
  void on(tw::Context& ctx, const EndTrip& end);
  void finish(tw::Context& ctx) const;
  void reset_statistics() {
    crossings_ = 0;
    total_time_s_ = 0;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(cars_, queued_until_, crossings_, total_time_s_);
  }

 private:
  void plan_trip(tw::Context& ctx, double delay_s) const;
  double crossing_time_s(tw::Context& ctx);
  void risk_accident(tw::Context& ctx);
  /// Null if the trip ends with this link.
  [[nodiscard]] const Exit* next_link(tw::Context& ctx, const Enter& car) const;
  [[nodiscard]] const Exit* random_turn(tw::Context& ctx) const;

  const Setup& setup_;
  /// Null for a junction.
  const Segment* segment_;
  std::int64_t cars_ = 0;
  /// When the last accident, and the queue behind it, will have cleared.
  tw::Time queued_until_ = 0;
  /// Cars that left, and their time since the link's start. The link's last segment reports them.
  std::uint64_t crossings_ = 0;
  double total_time_s_ = 0;
};

}  // namespace traffic
