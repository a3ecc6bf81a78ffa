// The search for the quickest route from every node to one destination.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <queue>
#include <span>
#include <utility>
#include <vector>

#include "network.hpp"

namespace traffic {

/// The network with its links reversed, packed for searching.
struct ReversedGraph {
  struct Arc {
    NodeIndex from;
    /// The link's place among those that leave `from`.
    std::uint32_t hop : 30;
    bool from_passable : 1;
    /// `from` is only a point along a road. The search runs past such nodes without queueing them, and corrects them
    /// if the road's other end proves nearer.
    bool mid_road : 1;
  };

  ReversedGraph(const Network& network, const Adjacency& leaving) {
    std::vector<std::uint32_t> hops(network.links.size());
    for (NodeIndex node = 0; node < network.nodes.size(); ++node) {
      for (std::uint32_t hop = 0; hop < leaving[node].size(); ++hop) hops[leaving[node][hop]] = hop;
    }
    const Adjacency entering{network, &Link::to};
    const auto is_mid_road = [&](NodeIndex node) {
      const auto out = leaving[node];
      const auto leads_back = [&](LinkIndex in) {
        return network.links[in].from == network.links[out[0]].to || network.links[in].from == network.links[out[1]].to;
      };
      return out.size() == 1 ||
             (out.size() == 2 && entering[node].size() <= 2 && std::ranges::all_of(entering[node], leads_back));
    };
    for (NodeIndex node = 0; node < network.nodes.size(); ++node) {
      for (const LinkIndex index : entering[node]) {
        const Link& link = network.links[index];
        arcs.push_back({link.from, hops[index], network.nodes[link.from].passable, is_mid_road(link.from)});
        links.push_back(index);
        free_times_s.push_back(link.free_time_s);
      }
      starts.push_back(static_cast<std::uint32_t>(arcs.size()));
    }
  }

  std::vector<std::uint32_t> starts{0};
  std::vector<Arc> arcs;
  /// For each arc.
  std::vector<LinkIndex> links;
  std::vector<double> free_times_s;
};

/// Dijkstra's search, backwards from a destination. A hop changes only for a strictly shorter time, so the hops form a
/// tree even where a cycle takes no time.
class Search {
 public:
  /// `arc_times_s` has the time of each of the graph's arcs.
  Search(const ReversedGraph& graph, std::span<const double> arc_times_s) : graph_(graph), arc_times_s_(arc_times_s) {}

  void run(NodeIndex destination) {
    times_s_.assign(graph_.starts.size() - 1, kNever);
    hops_.assign(times_s_.size(), 0);
    times_s_[destination] = 0;
    frontier_.emplace(0, destination);
    while (!frontier_.empty()) {
      const auto [time_s, node] = frontier_.top();
      frontier_.pop();
      if (time_s != times_s_[node]) continue;
      for (relax(node); !chain_.empty();) {
        const NodeIndex next = chain_.back();
        chain_.pop_back();
        relax(next);
      }
    }
  }

  [[nodiscard]] bool reaches_from(NodeIndex origin) const { return times_s_[origin] != kNever; }
  [[nodiscard]] std::span<const std::uint32_t> hops() const { return hops_; }

 private:
  void relax(NodeIndex node) {
    for (std::uint32_t index = graph_.starts[node]; index < graph_.starts[node + 1]; ++index) {
      const ReversedGraph::Arc& arc = graph_.arcs[index];
      const double time_s = times_s_[node] + arc_times_s_[index];
      if (time_s >= times_s_[arc.from]) continue;
      times_s_[arc.from] = time_s;
      hops_[arc.from] = arc.hop;
      if (!arc.from_passable) continue;
      if (arc.mid_road) {
        chain_.push_back(arc.from);
      } else {
        frontier_.emplace(time_s, arc.from);
      }
    }
  }

  using Entry = std::pair<double, NodeIndex>;

  static constexpr double kNever = std::numeric_limits<double>::infinity();

  const ReversedGraph& graph_;
  std::span<const double> arc_times_s_;
  std::vector<double> times_s_;
  std::vector<std::uint32_t> hops_;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> frontier_;
  std::vector<NodeIndex> chain_;
};

}  // namespace traffic
