// A weighted, undirected graph, and its coarsening.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tw::engine {

struct Edge {
  std::uint32_t from;
  std::uint32_t to;
  std::uint32_t weight;
};

/// In compressed rows, with each edge in the rows of both its ends. A row may name a neighbour several times.
class Graph {
 public:
  struct Arc {
    std::uint32_t to;
    std::uint32_t weight;
  };

  /// No edge may be a loop.
  Graph(std::vector<double> weights, std::span<const Edge> edges);

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(weights_.size()); }
  [[nodiscard]] const std::vector<double>& weights() const { return weights_; }
  [[nodiscard]] std::span<const Arc> arcs_of(std::uint32_t vertex) const {
    return {arcs_.data() + starts_[vertex], arcs_.data() + starts_[vertex + 1]};
  }

  /// Label propagation: in each sweep, every vertex takes the label to which it has the most weight of edges, unless
  /// that label's vertices would then weigh more than `most_weight`. Labels are less than `label_count`.
  void propagate(std::vector<std::uint32_t>& labels, std::uint32_t label_count, double most_weight, int sweeps) const;
  /// Makes one vertex of each label, and renumbers `labels` to name them. The result's rows name no neighbour twice.
  [[nodiscard]] Graph contract(std::vector<std::uint32_t>& labels) const;

 private:
  Graph() = default;

  std::vector<double> weights_;
  std::vector<std::uint32_t> starts_;
  std::vector<Arc> arcs_;
};

}  // namespace tw::engine
