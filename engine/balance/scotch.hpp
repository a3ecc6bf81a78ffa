// Graph partitioning by Scotch. METIS would take over SIGABRT and SIGTERM while it ran, and draw from `rand`.
#pragma once

#include "engine/balance/graph.hpp"

namespace tw::engine {

/// Divides a contracted graph into `ranks` parts of equal weight, cutting little, and each of those into `threads`.
/// Gives each vertex `rank * threads + thread`. One graph always gives one answer. Throws std::runtime_error.
std::vector<std::uint32_t> partition_graph(const Graph& graph, int ranks, int threads);

}  // namespace tw::engine
