// The network laid out as LPs. Every handler reads it, and none writes it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "network.hpp"
#include "routes.hpp"

namespace traffic {

/// An LP's id.
using SiteIndex = std::uint32_t;

inline constexpr std::uint64_t kMaxSegments = 20'000'000;
inline constexpr double kMaxCarsPerHour = 1e9;

/// A stretch of one direction of a link.
struct Segment {
  double free_time_s = 0;
  /// The least time between two cars: the inverse of the capacity, or zero.
  double headway_s = 0;
  LinkIndex link = 0;
  NodeIndex from = 0;
  NodeIndex to = 0;
  bool starts_link = false;
  /// If not, the link goes on in the next site.
  bool ends_link = false;
};

/// A node at which cars enter. It is one junction for each period of the demand.
struct Junction {
  NodeIndex node = 0;
  double mean_gap_s = 0;
  /// Its part of the demand, if there is one.
  std::uint32_t first_flow = 0;
  std::uint32_t flow_count = 0;
  Period period{};
};

/// A way out of a node.
struct Exit {
  SiteIndex site;
  NodeIndex to;
};

class RoadMap {
 public:
  /// Cars enter at every node that has a way out, `mean_gap_s` apart, and have no destination. Links longer than
  /// `segment_m` are split, unless it is zero.
  RoadMap(Network network, double segment_m, double mean_gap_s, Profile profile = {});
  /// Cars follow `demand`, which must have no periods if there is a `profile`.
  RoadMap(Network network, double segment_m, const Demand& demand, Warnings& warnings, Profile profile = {});

  [[nodiscard]] const Network& network() const { return network_; }
  [[nodiscard]] const Routes& routes() const { return routes_; }
  [[nodiscard]] const Profile& profile() const { return profile_; }
  /// When the last period of the demand or the profile ends, or zero if cars enter for ever.
  [[nodiscard]] double last_entry_s() const { return last_entry_s_; }
  [[nodiscard]] std::size_t site_count() const { return sites_.size(); }

  /// A site is one or the other, and the other is null.
  [[nodiscard]] const Junction* junction(SiteIndex site) const {
    return sites_[site].is_junction ? &junctions_[sites_[site].index] : nullptr;
  }
  [[nodiscard]] const Segment* segment(SiteIndex site) const {
    return sites_[site].is_junction ? nullptr : &segments_[sites_[site].index];
  }

  /// In the order that `Routes::next_hop` counts in.
  [[nodiscard]] std::span<const Exit> exits(NodeIndex node) const {
    return {exits_.data() + first_exits_[node], exits_.data() + first_exits_[node + 1]};
  }
  [[nodiscard]] bool passable(NodeIndex node) const { return passable_[node]; }

  /// The target of a trip from `junction`, chosen by volume with `uniform` in [0, 1).
  [[nodiscard]] Routes::Target pick_target(const Junction& junction, double uniform) const;

 private:
  struct Site {
    std::uint32_t index : 31;
    bool is_junction : 1;
  };

  /// `entries` are sorted by node.
  void place(const std::vector<Junction>& entries, double segment_m);
  void add_segments(LinkIndex index, double segment_m);
  void report_unreachable(const Demand& demand, Warnings& warnings) const;

  Network network_;
  Routes routes_;
  Profile profile_;
  double last_entry_s_ = 0;
  std::vector<Site> sites_;
  std::vector<Junction> junctions_;
  std::vector<Segment> segments_;
  std::vector<std::uint32_t> first_exits_{0};
  std::vector<Exit> exits_;
  std::vector<bool> passable_;
  /// For each flow, its volume and that of its origin's earlier flows.
  std::vector<double> running_volumes_;
};

}  // namespace traffic
