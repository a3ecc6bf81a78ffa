#include "engine/balance/lookahead.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>

#include "engine/lp/shortest_delays.hpp"

namespace tw::engine {

Time least_cut_delay(std::span<const Edge> edges, std::span<const float> delays, std::span<const std::uint32_t> owners,
                     std::uint32_t merged) {
  ShortestDelays cut;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    if (owners[edges[i].from] / merged != owners[edges[i].to] / merged) cut.add(delays[i]);
  }
  return cut.lookahead();
}

TiedSets tie_short_delays(std::vector<double> weights, std::span<const Edge> edges, std::span<const float> delays,
                          Time wanted, double most_weight) {
  std::vector<std::uint32_t> short_edges;
  for (std::uint32_t i = 0; i < edges.size(); ++i) {
    if (delays[i] < wanted) short_edges.push_back(i);
  }
  std::ranges::stable_sort(short_edges, {}, [&](std::uint32_t edge) { return delays[edge]; });

  TiedSets tied{{}, wanted};
  boost::disjoint_sets_with_storage<> sets{weights.size()};
  for (const std::uint32_t edge : short_edges) {
    const std::size_t one = sets.find_set(edges[edge].from);
    const std::size_t other = sets.find_set(edges[edge].to);
    if (one == other) continue;
    const double weight = weights[one] + weights[other];
    if (weight > most_weight) {
      tied.least_delay = delays[edge];
      break;
    }
    sets.link(one, other);
    weights[sets.find_set(one)] = weight;
  }
  for (std::size_t vertex = 0; vertex < weights.size(); ++vertex)
    tied.labels.push_back(static_cast<std::uint32_t>(sets.find_set(vertex)));
  return tied;
}

}  // namespace tw::engine
