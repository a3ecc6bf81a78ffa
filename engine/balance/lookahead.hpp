// What lookahead a placement leaves, and which vertices must stay together to leave more.
#pragma once

#include <tw/types.hpp>

#include "engine/balance/graph.hpp"

namespace tw::engine {

// In both, each edge is one sampled message, and `delays` has its delay.

/// A guess at the least delay of all messages between owners; infinite if none crosses. Each `merged` owners in a row
/// count as one.
Time least_cut_delay(std::span<const Edge> edges, std::span<const float> delays, std::span<const std::uint32_t> owners,
                     std::uint32_t merged = 1);

struct TiedSets {
  /// For each vertex, some vertex of its set.
  std::vector<std::uint32_t> labels;
  /// No edge between two sets has a shorter delay.
  Time least_delay;
};

/// Joins the ends of edges, shortest delay first, until the delay is `wanted` or a set would weigh over `most_weight`.
TiedSets tie_short_delays(std::vector<double> weights, std::span<const Edge> edges, std::span<const float> delays,
                          Time wanted, double most_weight);

}  // namespace tw::engine
