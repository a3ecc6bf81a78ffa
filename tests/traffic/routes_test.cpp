#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <stdexcept>

#include "road_map.hpp"

namespace traffic {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

void add_link(Network& network, NodeIndex from, NodeIndex to, double time_s) {
  network.links.push_back({"", "", from, to, 1000, time_s, 1800});
}

/// Has centroids, parallel links, loops, cycles that take no time, dead ends, long roads and one hub.
Network random_network(std::mt19937& random) {
  Network network;
  network.nodes.resize(2 + random() % 40);
  const auto any_node = [&] { return static_cast<NodeIndex>(random() % network.nodes.size()); };
  for (Node& node : network.nodes) node.passable = random() % 8 != 0;
  for (std::size_t count = 1 + random() % (2 * network.nodes.size()); count != 0; --count) {
    const NodeIndex from = any_node();
    const NodeIndex to = any_node();
    add_link(network, from, to, static_cast<double>(random() % 4));
    if (random() % 3 != 0) add_link(network, to, from, static_cast<double>(random() % 4));
  }
  for (std::size_t count = random() % 4 == 0 ? 300 : 0; count != 0; --count) {
    add_link(network, 0, any_node(), static_cast<double>(random() % 50));
  }
  return network;
}

/// By Floyd and Warshall.
std::vector<std::vector<double>> all_shortest_times(const Network& network) {
  const std::size_t count = network.nodes.size();
  std::vector times(count, std::vector(count, kNever));
  for (const Link& link : network.links)
    times[link.from][link.to] = std::min(times[link.from][link.to], link.free_time_s);
  for (std::size_t via = 0; via < count; ++via) {
    if (!network.nodes[via].passable) continue;
    for (std::vector<double>& row : times) {
      for (std::size_t to = 0; to < count; ++to) row[to] = std::min(row[to], row[via] + times[via][to]);
    }
  }
  return times;
}

double time_along_route(const Network& network, const Adjacency& leaving, const Routes& routes, NodeIndex node,
                        Routes::Target target) {
  if (target == Routes::kUnreachable) return kNever;
  double time_s = 0;
  for (std::size_t hops = 0; node != routes.node_of(target); ++hops) {
    if (hops > network.nodes.size() || (hops > 0 && !network.nodes[node].passable)) return std::nan("");
    const Link& link = network.links[leaving[node][routes.next_hop(node, target)]];
    time_s += link.free_time_s;
    node = link.to;
  }
  return time_s;
}

TEST(Routes, AreShortestAndAvoidCentroids) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937 random{seed};
    const Network network = random_network(random);
    Demand demand;
    for (NodeIndex from = 0; from < network.nodes.size(); ++from) {
      for (NodeIndex to = 0; to < network.nodes.size(); ++to) {
        if (from != to) demand.push_back({from, to, 1});
      }
    }
    const Routes routes{network, demand};
    const Adjacency leaving{network, &Link::from};
    const auto shortest = all_shortest_times(network);
    for (std::size_t flow = 0; flow < demand.size(); ++flow) {
      ASSERT_EQ(time_along_route(network, leaving, routes, demand[flow].origin, routes.target_of(flow)),
                shortest[demand[flow].origin][demand[flow].destination])
          << "seed " << seed << ", flow " << flow;
    }
  }
}

/// Two-way streets that take a second each. The crossing in column x of row y is node `names[y * side + x]`.
Network grid(NodeIndex side, const std::vector<NodeIndex>& names) {
  Network network;
  network.nodes.resize(names.size());
  const auto join = [&](NodeIndex a, NodeIndex b) {
    add_link(network, names[a], names[b], 1);
    add_link(network, names[b], names[a], 1);
  };
  for (NodeIndex at = 0; at < names.size(); ++at) {
    if (at % side != 0) join(at - 1, at);
    if (at >= side) join(at - side, at);
  }
  return network;
}

std::vector<NodeIndex> in_order(std::size_t count) {
  std::vector<NodeIndex> names(count);
  std::iota(names.begin(), names.end(), 0);
  return names;
}

TEST(Routes, OfANetworkLargeEnoughForSeveralThreadsAreShortest) {
  constexpr NodeIndex kSide = 40;
  const Network network = grid(kSide, in_order(kSide * kSide));
  Demand demand;
  for (NodeIndex to = 1; to < network.nodes.size(); ++to) demand.push_back({0, to, 1});
  const Routes routes{network, demand};
  const Adjacency leaving{network, &Link::from};
  for (NodeIndex to = 1; to < network.nodes.size(); ++to) {
    ASSERT_EQ(time_along_route(network, leaving, routes, 0, routes.target_of(to - 1)), to / kSide + to % kSide);
  }
}

TEST(Routes, PastTheLimitAreRefused) {
  const Network network = grid(250, in_order(62'500));
  Demand demand;
  for (NodeIndex to = 1; to < network.nodes.size(); ++to) demand.push_back({0, to, 1});
  EXPECT_THROW(Routes(network, demand), std::runtime_error);
}

TEST(RoadMap, KeepsNeighboursInOneBlockOfIds) {
  std::vector<NodeIndex> names = in_order(10'000);
  std::ranges::shuffle(names, std::mt19937{1});
  const RoadMap map{grid(100, names), 0, 60};
  for (const std::size_t ranks : {2, 3, 8}) {
    double turns = 0;
    double remote = 0;
    for (SiteIndex site = 0; site < map.site_count(); ++site) {
      if (map.segment(site) == nullptr) continue;
      for (const Exit& exit : map.exits(map.segment(site)->to)) {
        ++turns;
        if (site * ranks / map.site_count() != exit.site * ranks / map.site_count()) ++remote;
      }
    }
    // In the file's order, half or more would be.
    EXPECT_LT(remote / turns, 0.05) << ranks << " ranks";
  }
}

}  // namespace
}  // namespace traffic
