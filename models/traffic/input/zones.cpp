#include "input/zones.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <unordered_map>
#include <vector>

#include "input/numbers.hpp"

namespace traffic {
namespace {

/// A cut shows from nearly every zone, so a few searches find it.
constexpr std::size_t kSearchedZones = 16;

/// Those of `nodes` that have a way in from one node and a way out to another.
std::vector<NodeIndex> through_nodes(const Network& network, std::span<const NodeIndex> nodes) {
  const Adjacency entering{network, &Link::to};
  const Adjacency leaving{network, &Link::from};
  std::vector<NodeIndex> found;
  std::ranges::copy_if(nodes, std::back_inserter(found), [&](NodeIndex node) {
    if (entering[node].empty() || leaving[node].empty()) return false;
    const NodeIndex first = network.links[entering[node][0]].from;
    return std::ranges::any_of(entering[node], [&](LinkIndex in) { return network.links[in].from != first; }) ||
           std::ranges::any_of(leaving[node], [&](LinkIndex out) { return network.links[out].to != first; });
  });
  return found;
}

/// Whether some zone reaches another only through a third, following links from their end `near` to their end `far`.
bool routes_need_zones(const Network& network, std::span<const NodeIndex> zone_nodes, const std::vector<bool>& is_zone,
                       NodeIndex Link::*near, NodeIndex Link::*far) {
  const Adjacency links{network, near};
  const auto zones_reached = [&](NodeIndex start, bool through_zones) {
    std::vector<bool> seen(network.nodes.size());
    seen[start] = true;
    std::size_t zones = 0;
    for (std::vector<NodeIndex> open{start}; !open.empty();) {
      const NodeIndex node = open.back();
      open.pop_back();
      for (const LinkIndex link : links[node]) {
        const NodeIndex next = network.links[link].*far;
        if (seen[next]) continue;
        seen[next] = true;
        if (is_zone[next]) ++zones;
        if (through_zones || !is_zone[next]) open.push_back(next);
      }
    }
    return zones;
  };
  for (std::size_t at = 0; at < zone_nodes.size(); at += 1 + zone_nodes.size() / kSearchedZones) {
    if (zones_reached(zone_nodes[at], false) != zones_reached(zone_nodes[at], true)) return true;
  }
  return false;
}

/// A node that no car could drive through needs no mark.
void close_to_through_traffic(Network& network, std::span<const NodeIndex> nodes) {
  if (nodes.empty()) return;
  for (const NodeIndex node : through_nodes(network, nodes)) network.nodes[node].passable = false;
}

/// For a network that marks no centroid. `zone_nodes` all become centroids, unless they look like junctions of the
/// roads. Either way a warning says so, if any route could depend on it.
void guess_centroids(Network& network, std::span<const NodeIndex> zone_nodes, std::string_view file,
                     Warnings& warnings) {
  // Where every node is a zone, cars have nothing else to drive through.
  if (zone_nodes.empty() || zone_nodes.size() == network.nodes.size()) return;
  const std::size_t count = through_nodes(network, zone_nodes).size();
  if (count == 0) return;
  std::vector<bool> is_zone(network.nodes.size());
  for (const NodeIndex node : zone_nodes) is_zone[node] = true;
  // Centroids are added beside a network that is whole without them, so few links join two of them.
  const auto touching = std::ranges::count_if(network.links, [&](const Link& link) { return is_zone[link.from]; });
  const auto joining =
      std::ranges::count_if(network.links, [&](const Link& link) { return is_zone[link.from] && is_zone[link.to]; });
  const bool junctions = 10 * joining > touching ||
                         routes_need_zones(network, zone_nodes, is_zone, &Link::from, &Link::to) ||
                         routes_need_zones(network, zone_nodes, is_zone, &Link::to, &Link::from);
  if (!junctions) close_to_through_traffic(network, zone_nodes);
  warnings.push_back(fmt::format(
      "{}: no centroid is marked, and the nodes of {} zones are taken for {}; set --zone-nodes centroids or junctions",
      file, count, junctions ? "junctions, which cars may drive through" : "centroids, which no car drives through"));
}

struct Zone {
  NodeIndex node;
  /// The node was taken from among several only because it comes first.
  bool arbitrary;
};

/// A zone keeps the first node that it is offered, and the likeliest centroids are offered first.
std::vector<Zone> choose_zone_nodes(Network& network, std::span<const ZoneMarks> marks) {
  std::vector<Zone> zones;
  std::unordered_map<std::string_view, std::size_t> sizes;
  for (const ZoneMarks& node : marks) ++sizes[node.zone_id];
  const auto offer = [&](auto is_fit, bool last_resort = false) {
    for (NodeIndex node = 0; node < marks.size(); ++node) {
      const std::string_view id = marks[node].zone_id;
      if (id.empty() || !is_fit(node) || !network.zone_ids.add(id, node)) continue;
      // Some files give the zone 0 or -1 to every node that has none.
      const bool shared = sizes[id] > 1;
      if (!shared || !(whole_number(id) == 0U || id == "-1")) zones.push_back({node, last_resort && shared});
    }
  };
  const auto has_own_id = [&](NodeIndex node) { return network.node_ids.find(marks[node].zone_id) == node; };
  offer([&](NodeIndex node) { return !network.nodes[node].passable; });
  offer([&](NodeIndex node) { return marks[node].only_connectors() && has_own_id(node); });
  offer([&](NodeIndex node) { return marks[node].only_connectors(); });
  offer(has_own_id);
  offer([](NodeIndex /*node*/) { return true; }, true);
  return zones;
}

}  // namespace

void settle_zones(Network& network, std::span<const ZoneMarks> marks, ZoneNodes zone_nodes, std::string_view file,
                  Warnings& warnings) {
  const std::vector<Zone> zones = choose_zone_nodes(network, marks);
  if (zone_nodes == ZoneNodes::junctions) {
    for (Node& node : network.nodes) node.passable = true;
    return;
  }
  std::vector<NodeIndex> marked;
  std::vector<NodeIndex> possible;
  for (const Zone& zone : zones) {
    if (zone_nodes == ZoneNodes::centroids || marks[zone.node].only_connectors()) marked.push_back(zone.node);
    if (!zone.arbitrary) possible.push_back(zone.node);
  }
  if (marked.empty() && std::ranges::all_of(network.nodes, &Node::passable))
    guess_centroids(network, possible, file, warnings);
  close_to_through_traffic(network, marked);
}

}  // namespace traffic
