// A road network and its demand, as the readers give them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace traffic {

using NodeIndex = std::uint32_t;
using LinkIndex = std::uint32_t;
using Warnings = std::vector<std::string>;

inline constexpr std::size_t kMaxLinks = 10'000'000;
inline constexpr std::size_t kMaxNodes = 10'000'000;
inline constexpr std::size_t kMaxPairs = 50'000'000;
/// Far beyond any road, and small enough that no sum or power of them overflows.
inline constexpr double kMaxLinkLengthM = 1e12;
inline constexpr double kMaxLinkTimeS = 1e12;
inline constexpr double kHourS = 3600;

/// Finds nodes by the ids in a file. Where no id is spelt just so, letter case, leading zeros and a ".0" are ignored.
class IdIndex {
 public:
  /// False if the id was there already.
  bool add(std::string_view id, NodeIndex node);
  [[nodiscard]] std::optional<NodeIndex> find(std::string_view id) const;

 private:
  std::unordered_map<std::string, NodeIndex> exact_;
  std::unordered_map<std::string, NodeIndex> folded_;
};

struct Node {
  std::string id;
  /// False for a zone's centroid, where routes only start and end.
  bool passable = true;
  /// Multiplies the rate at which cars enter here where no demand is given.
  double entry_weight = 1;
};

/// One direction of a road.
struct Link {
  std::string id;
  std::string name;
  NodeIndex from = 0;
  NodeIndex to = 0;
  double length_m = 0;
  double free_time_s = 0;
  /// Zero for no limit.
  double capacity_per_hour = 0;
};

struct Network {
  std::vector<Node> nodes;
  std::vector<Link> links;
  IdIndex node_ids;
  /// The node at which each zone's trips start and end, where zones have ids of their own.
  IdIndex zone_ids;
  /// The nodes from 1 to this exist even if no link touches them, and those below `first_passable` are centroids.
  std::uint64_t numbered_nodes = 0;
  std::uint64_t first_passable = 0;

  /// The node of this number, which is added if it is new.
  NodeIndex numbered_node(std::uint64_t number);
};

struct Flow {
  NodeIndex origin;
  NodeIndex destination;
  double per_hour;
};

/// Positive flows between different nodes, sorted by origin and destination.
using Demand = std::vector<Flow>;

/// The links that leave, or those that enter, each node.
class Adjacency {
 public:
  Adjacency(const Network& network, NodeIndex Link::*end);

  [[nodiscard]] std::span<const LinkIndex> operator[](NodeIndex node) const {
    return {links_.data() + starts_[node], links_.data() + starts_[node + 1]};
  }

 private:
  std::vector<LinkIndex> starts_;
  std::vector<LinkIndex> links_;
};

}  // namespace traffic
