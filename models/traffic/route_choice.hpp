// How a car chooses its next link at a node.
#pragma once

#include <algorithm>
#include <cereal/types/vector.hpp>
#include <cstdint>
#include <span>
#include <tw/tw.hpp>
#include <vector>

#include "setup.hpp"

namespace traffic {

/// With rerouting, each car belongs to one of this many groups, which get new routes in turn. If all got them at once,
/// the whole flow would swing from one road to another and back.
inline constexpr std::uint32_t kRouteGroups = 16;

/// A car's `Routes::Target`, with its route group in the upper half.
using Goal = std::uint64_t;
inline constexpr Goal kNoGoal = UINT64_MAX;

inline Goal goal_of(Routes::Target target, std::uint32_t group) { return Goal{group} << 32 | target; }

/// A next hop that differs from that of the free-flow route.
struct Detour {
  Goal goal;
  std::uint32_t hop;

  bool operator==(const Detour&) const = default;
  template <class Archive>
  void serialize(Archive& archive) {
    archive(goal, hop);
  }
};

/// Replaces a node's detours for the goals from `first` up to `end`. They are sorted by goal.
struct NewDetours {
  Goal first = 0;
  Goal end = 0;
  std::vector<Detour> detours;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(first, end, detours);
  }
};

/// The choice at one node. Every site whose cars come to that node has a copy.
class RouteChoice {
 public:
  /// The way from `node` towards `goal`, which is elsewhere.
  [[nodiscard]] const Exit& towards(const RoadMap& map, NodeIndex node, Goal goal) const {
    const auto found = std::ranges::lower_bound(detours_, goal, {}, &Detour::goal);
    const bool diverted = found != detours_.end() && found->goal == goal;
    return map.exits(node)[diverted ? found->hop : map.routes().next_hop(node, static_cast<Routes::Target>(goal))];
  }

  /// The way on from the last segment of a link, or null if the trip ends there.
  [[nodiscard]] const Exit* after(tw::Context& ctx, const Setup& setup, const Segment& segment, Goal goal) const {
    if (goal == kNoGoal) return random_turn(ctx, setup, segment);
    if (setup.map->routes().node_of(static_cast<Routes::Target>(goal)) == segment.to) return nullptr;
    return &towards(*setup.map, segment.to, goal);
  }

  void update(const NewDetours& news) {
    const auto first = std::ranges::lower_bound(detours_, news.first, {}, &Detour::goal);
    const auto end = std::ranges::lower_bound(detours_, news.end, {}, &Detour::goal);
    detours_.insert(detours_.erase(first, end), news.detours.begin(), news.detours.end());
  }

  /// Saves nothing in a run without rerouting, whose snapshots have no place for it.
  template <class Archive>
  void transfer(Archive& archive, const Setup& setup) {
    if (setup.reroute_every > 0) archive(detours_);
  }

 private:
  // Null if the car leaves the network, as it must at a centroid and where it could only turn back.
  static const Exit* random_turn(tw::Context& ctx, const Setup& setup, const Segment& segment) {
    if (!setup.map->passable(segment.to) || ctx.random().chance(setup.driving.leave_chance)) return nullptr;
    const std::span<const Exit> exits = setup.map->exits(segment.to);
    if (std::ranges::all_of(exits, [&](const Exit& exit) { return exit.to == segment.from; })) return nullptr;
    for (;;) {
      const Exit& exit = exits[ctx.random().below(exits.size())];
      if (exit.to != segment.from) return &exit;
    }
  }

  std::vector<Detour> detours_;
};

}  // namespace traffic
