// A road network and its demand, as the readers give them.
#pragma once

#include <compare>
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

/// A stretch of time. The default one stands for the whole run.
struct Period {
  std::uint32_t start_s = 0;
  std::uint32_t end_s = 0;

  [[nodiscard]] bool whole_run() const { return end_s == 0; }
  [[nodiscard]] double hours() const { return (end_s - start_s) / kHourS; }
  /// The same period on a clock that starts at `zero_s`.
  [[nodiscard]] Period from(std::uint32_t zero_s) const { return {start_s - zero_s, end_s - zero_s}; }
  auto operator<=>(const Period&) const = default;  // NOLINT(modernize-use-nullptr): the check misreads the default.
};

struct Flow {
  NodeIndex origin;
  NodeIndex destination;
  double per_hour;
  Period period{};
};

/// Positive flows between different nodes, sorted by origin, period and destination. Either all of them last the whole
/// run or none does.
using Demand = std::vector<Flow>;

struct ProfileStep {
  Period period;
  /// Multiplies the rate at which cars enter.
  double factor = 1;
};

/// Steps in the order of time, outside of which no car enters. An empty profile leaves the rate steady.
using Profile = std::vector<ProfileStep>;

double peak_factor(const Profile& profile);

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
