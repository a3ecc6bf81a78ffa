#include "overload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "input/text.hpp"

namespace traffic {
namespace {

constexpr std::size_t kNamedLinks = 5;
/// The demand's sums are rounded, and a link that they fill exactly is not overloaded.
constexpr double kRounding = 1e-9;

/// Adds up flows along their routes. The routes to one destination form a tree, so each link of it is visited once.
class Loader {
 public:
  Loader(const RoadMap& map, const Demand& demand)
      : map_(map), demand_(demand), leaving_(map.network(), &Link::from), nodes_(map.network().nodes.size()) {}

  /// The cars an hour on each link that `flows` use. `flows` are sorted by target.
  std::vector<std::pair<LinkIndex, double>> load(std::span<const std::uint32_t> flows) {
    std::vector<double> per_hour(map_.network().links.size());
    while (!flows.empty()) {
      const Routes::Target target = map_.routes().target_of(flows[0]);
      std::size_t count = 0;
      for (; count < flows.size() && map_.routes().target_of(flows[count]) == target; ++count) {
        add_branch(demand_[flows[count]], target);
      }
      flows = flows.subspan(count);
      for (; !order_.empty(); order_.pop_back()) {
        const TreeNode node = std::exchange(nodes_[order_.back()], {});
        per_hour[node.link] += node.per_hour;
        nodes_[map_.network().links[node.link].to].per_hour += node.per_hour;
      }
      nodes_[map_.routes().node_of(target)] = {};
    }
    std::vector<std::pair<LinkIndex, double>> used;
    for (LinkIndex link = 0; link < per_hour.size(); ++link) {
      if (per_hour[link] > 0) used.emplace_back(link, per_hour[link]);
    }
    return used;
  }

 private:
  struct TreeNode {
    double per_hour = 0;
    LinkIndex link = 0;
    bool in_tree = false;
  };

  void add_branch(const Flow& flow, Routes::Target target) {
    nodes_[flow.origin].per_hour += flow.per_hour;
    const auto old_size = std::ssize(order_);
    for (NodeIndex node = flow.origin; node != flow.destination && !nodes_[node].in_tree;) {
      order_.push_back(node);
      nodes_[node].in_tree = true;
      nodes_[node].link = leaving_[node][map_.routes().next_hop(node, target)];
      node = map_.network().links[nodes_[node].link].to;
    }
    std::reverse(order_.begin() + old_size, order_.end());
  }

  const RoadMap& map_;
  const Demand& demand_;
  Adjacency leaving_;
  std::vector<TreeNode> nodes_;
  /// The tree's nodes, each after the one to which it leads.
  std::vector<NodeIndex> order_;
};

/// The highest rate at which cars want each link. Periods that overlap add up.
std::vector<double> peak_loads(const RoadMap& map, const Demand& demand) {
  std::map<Period, std::vector<std::uint32_t>> by_period;
  for (std::uint32_t flow = 0; flow < demand.size(); ++flow) {
    if (map.routes().target_of(flow) != Routes::kUnreachable) by_period[demand[flow].period].push_back(flow);
  }
  Loader loader{map, demand};
  std::vector<double> now(map.network().links.size());
  std::vector<double> peak(now.size());
  std::multimap<std::uint32_t, std::vector<std::pair<LinkIndex, double>>> by_end;
  for (auto& [period, flows] : by_period) {
    for (; !by_end.empty() && by_end.begin()->first <= period.start_s; by_end.erase(by_end.begin())) {
      for (const auto& [link, per_hour] : by_end.begin()->second) now[link] -= per_hour;
    }
    std::ranges::stable_sort(flows, {}, [&](std::uint32_t flow) { return map.routes().target_of(flow); });
    for (const auto& [link, per_hour] : by_end.emplace(period.end_s, loader.load(flows))->second) {
      now[link] += per_hour;
      peak[link] = std::max(peak[link], now[link]);
    }
  }
  const double factor = peak_factor(map.profile());
  for (double& per_hour : peak) per_hour *= factor;
  return peak;
}

}  // namespace

void warn_of_overload(const RoadMap& map, const Demand& demand, bool cars_reroute, Warnings& warnings) {
  const Network& network = map.network();
  const std::vector<double> loads = peak_loads(map, demand);
  std::vector<LinkIndex> overloaded;
  for (LinkIndex index = 0; index < network.links.size(); ++index) {
    const Link& link = network.links[index];
    const bool limited = link.capacity_per_hour > 0 && link.free_time_s > 0;
    if (limited && loads[index] > link.capacity_per_hour * (1 + kRounding)) overloaded.push_back(index);
  }
  if (overloaded.empty()) return;
  std::ranges::stable_sort(overloaded, std::greater{},
                           [&](LinkIndex link) { return loads[link] / network.links[link].capacity_per_hour; });

  std::string text = fmt::format(
      "demand is above capacity on {} link{} of the free-flow routes, so queues grow for as long as it lasts{}. The "
      "worst:",
      overloaded.size(), overloaded.size() == 1 ? "" : "s",
      cars_reroute ? ", unless other routes have room" : "; see --reroute-every and --demand-scale");
  for (std::size_t rank = 0; rank < std::min(overloaded.size(), kNamedLinks); ++rank) {
    const Link& link = network.links[overloaded[rank]];
    text += fmt::format("{} link {} from node {} to {}, {:.0f} cars an hour for {:.0f}", rank == 0 ? "" : ";",
                        shown(link.id), shown(network.nodes[link.from].id), shown(network.nodes[link.to].id),
                        loads[overloaded[rank]], link.capacity_per_hour);
  }
  warnings.push_back(std::move(text));
}

}  // namespace traffic
