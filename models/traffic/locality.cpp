#include "locality.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>

namespace traffic {
namespace {

/// 4096 regions: finer ones would not be told apart by any placement.
constexpr int kHalvings = 12;

/// Halves a region again and again, across its longest extent as breadth-first search finds it.
class Bisector {
 public:
  explicit Bisector(const Network& network)
      : links_(network.links),
        leaving_(network, &Link::from),
        entering_(network, &Link::to),
        unvisited_(network.nodes.size()) {}

  void bisect(std::span<NodeIndex> region, int halvings) {
    if (halvings == 0 || region.size() <= 2) return;
    // The first search ends at an edge of the region, and the second sweeps across from there.
    sweep(region);
    std::ranges::reverse(region);
    sweep(region);
    bisect(region.first(region.size() / 2), halvings - 1);
    bisect(region.subspan(region.size() / 2), halvings - 1);
  }

 private:
  /// Puts the region in breadth-first order, one connected part after another.
  void sweep(std::span<NodeIndex> region) {
    for (const NodeIndex node : region) unvisited_[node] = 1;
    queue_.clear();
    std::size_t next = 0;
    for (const NodeIndex seed : region) {
      for (visit(seed); next < queue_.size(); ++next) {
        for (const LinkIndex link : leaving_[queue_[next]]) visit(links_[link].to);
        for (const LinkIndex link : entering_[queue_[next]]) visit(links_[link].from);
      }
    }
    std::ranges::copy(queue_, region.begin());
  }

  void visit(NodeIndex node) {
    if (unvisited_[node] == 0) return;
    unvisited_[node] = 0;
    queue_.push_back(node);
  }

  const std::vector<Link>& links_;
  Adjacency leaving_;
  Adjacency entering_;
  std::vector<std::uint8_t> unvisited_;
  std::vector<NodeIndex> queue_;
};

}  // namespace

std::vector<NodeIndex> order_by_locality(const Network& network) {
  std::vector<NodeIndex> order(network.nodes.size());
  std::iota(order.begin(), order.end(), 0);
  Bisector{network}.bisect(order, kHalvings);
  return order;
}

}  // namespace traffic
