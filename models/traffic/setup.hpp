// What every LP is given: the map, the options and the results.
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

enum class Dynamics : std::uint8_t { delays, bpr, queues };

struct Setup {
  std::shared_ptr<const RoadMap> map;
  Dynamics dynamics = Dynamics::delays;
  Driving driving;
  /// These two are zero if they are not wanted.
  double link_interval = 0;
  double reroute_every = 0;
  tw::Time warmup = 0;
  tw::Time end_time = 0;
  tw::Counter trips_started;
  tw::Counter trips_completed;
  tw::Counter trips_unreachable;
  tw::Counter cars_on_road;
  tw::Counter accidents;
  tw::Counter stops;
  tw::Counter gridlocks;
  tw::Tally travel_time;
  tw::Table<std::string_view, std::string_view, std::string_view, std::string_view, double, std::uint64_t, double,
            std::string_view, std::string_view>
      links;
  tw::Table<std::string_view, std::string_view, std::string_view, double, double, std::uint64_t, double,
            std::string_view, std::string_view>
      link_intervals;
};

}  // namespace traffic
