#include "engine/balance/graph.hpp"

#include <numeric>

namespace tw::engine {
namespace {

/// Adds up weights by label, for one vertex after another.
class WeightByLabel {
 public:
  explicit WeightByLabel(std::uint32_t labels) : weights_(labels) {}

  void add(std::uint32_t label, std::uint32_t weight) {
    if (weights_[label] == 0) seen_.push_back(label);
    weights_[label] += weight;
  }
  [[nodiscard]] std::uint32_t of(std::uint32_t label) const { return weights_[label]; }
  /// Calls `take(label, weight)` for each, and forgets them.
  template <class Take>
  void drain(Take take) {
    for (const std::uint32_t label : seen_) {
      take(label, weights_[label]);
      weights_[label] = 0;
    }
    seen_.clear();
  }

 private:
  std::vector<std::uint32_t> weights_;
  std::vector<std::uint32_t> seen_;
};

}  // namespace

Graph::Graph(std::vector<double> weights, std::span<const Edge> edges)
    : weights_(std::move(weights)), starts_(weights_.size() + 2), arcs_(2 * edges.size()) {
  for (const Edge& edge : edges) {
    ++starts_[edge.from + 2];
    ++starts_[edge.to + 2];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  // Each row is filled through the entry after its own, which so ends as the start of the next row.
  for (const Edge& edge : edges) {
    arcs_[starts_[edge.from + 1]++] = {edge.to, edge.weight};
    arcs_[starts_[edge.to + 1]++] = {edge.from, edge.weight};
  }
  starts_.pop_back();
}

void Graph::propagate(std::vector<std::uint32_t>& labels, std::uint32_t label_count, double most_weight,
                      int sweeps) const {
  std::vector<double> label_weights(label_count);
  for (std::uint32_t vertex = 0; vertex < size(); ++vertex) label_weights[labels[vertex]] += weights_[vertex];
  WeightByLabel ties{label_count};
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (std::uint32_t vertex = 0; vertex < size(); ++vertex) {
      for (const Arc& arc : arcs_of(vertex)) ties.add(labels[arc.to], arc.weight);
      std::uint32_t best = labels[vertex];
      std::uint32_t best_weight = ties.of(best);
      ties.drain([&](std::uint32_t label, std::uint32_t weight) {
        if (weight <= best_weight || label_weights[label] + weights_[vertex] > most_weight) return;
        best = label;
        best_weight = weight;
      });
      label_weights[labels[vertex]] -= weights_[vertex];
      label_weights[best] += weights_[vertex];
      labels[vertex] = best;
    }
  }
}

Graph Graph::contract(std::vector<std::uint32_t>& labels) const {
  constexpr std::uint32_t kNone = UINT32_MAX;
  Graph coarse;
  std::vector<std::uint32_t> numbers(size(), kNone);
  // The vertices of one label are linked in a list.
  std::vector<std::uint32_t> heads;
  std::vector<std::uint32_t> next(size());
  for (std::uint32_t vertex = 0; vertex < size(); ++vertex) {
    std::uint32_t& number = numbers[labels[vertex]];
    if (number == kNone) {
      number = coarse.size();
      coarse.weights_.push_back(0);
      heads.push_back(kNone);
    }
    labels[vertex] = number;
    coarse.weights_[number] += weights_[vertex];
    next[vertex] = heads[number];
    heads[number] = vertex;
  }

  WeightByLabel ties{coarse.size()};
  coarse.starts_.push_back(0);
  for (std::uint32_t label = 0; label < coarse.size(); ++label) {
    for (std::uint32_t vertex = heads[label]; vertex != kNone; vertex = next[vertex]) {
      for (const Arc& arc : arcs_of(vertex)) {
        if (labels[arc.to] != label) ties.add(labels[arc.to], arc.weight);
      }
    }
    ties.drain([&](std::uint32_t other, std::uint32_t weight) { coarse.arcs_.push_back({other, weight}); });
    coarse.starts_.push_back(static_cast<std::uint32_t>(coarse.arcs_.size()));
  }
  return coarse;
}

}  // namespace tw::engine
