#include "engine/balance/scotch.hpp"

// Scotch's header needs these first.
#include <cstdint>
#include <cstdio>
//
#include <scotch.h>

#include <array>
#include <numeric>
#include <stdexcept>

namespace tw::engine {
namespace {

/// The vertices' weights are scaled to add up to about this.
constexpr double kTotalWeight = 1 << 24;
constexpr double kImbalance = 0.02;
/// What an edge costs between ranks, and between the workers of one.
constexpr std::array<SCOTCH_Num, 2> kLinkCosts{3, 1};

void check(int status) {
  if (status != 0) throw std::runtime_error("Scotch could not partition the graph");
}

template <class T, int (*Init)(T*), void (*Exit)(T*)>
struct Owned : T {
  Owned() : T{} { check(Init(this)); }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { Exit(this); }
};
using ScotchGraph = Owned<SCOTCH_Graph, SCOTCH_graphInit, SCOTCH_graphExit>;

}  // namespace

std::vector<std::uint32_t> partition_graph(const Graph& graph, int ranks, int threads) {
  const double total = std::accumulate(graph.weights().begin(), graph.weights().end(), 0.0);
  std::vector<SCOTCH_Num> weights;
  std::vector<SCOTCH_Num> starts{0};
  std::vector<SCOTCH_Num> neighbours;
  std::vector<SCOTCH_Num> arc_weights;
  for (std::uint32_t vertex = 0; vertex < graph.size(); ++vertex) {
    weights.push_back(1 + static_cast<SCOTCH_Num>(graph.weights()[vertex] / total * kTotalWeight));
    for (const Graph::Arc& arc : graph.arcs_of(vertex)) {
      neighbours.push_back(static_cast<SCOTCH_Num>(arc.to));
      arc_weights.push_back(static_cast<SCOTCH_Num>(arc.weight));
    }
    starts.push_back(static_cast<SCOTCH_Num>(neighbours.size()));
  }

  // By default Scotch would start a thread for every core, and share one generator with any other user of it.
  Owned<SCOTCH_Context, SCOTCH_contextInit, SCOTCH_contextExit> context;
  check(SCOTCH_contextThreadSpawn(&context, 1, nullptr));
  check(SCOTCH_contextRandomClone(&context));
  SCOTCH_contextRandomSeed(&context, 1);
  ScotchGraph source;
  check(SCOTCH_graphBuild(&source, 0, static_cast<SCOTCH_Num>(graph.size()), starts.data(), nullptr, weights.data(),
                          nullptr, starts.back(), neighbours.data(), arc_weights.data()));
  ScotchGraph bound;
  check(SCOTCH_contextBindGraph(&context, &source, &bound));

  Owned<SCOTCH_Arch, SCOTCH_archInit, SCOTCH_archExit> machine;
  const std::array<SCOTCH_Num, 2> levels{ranks, threads};
  check(ranks > 1 && threads > 1 ? SCOTCH_archTleaf(&machine, 2, levels.data(), kLinkCosts.data())
                                 : SCOTCH_archCmplt(&machine, ranks * threads));
  Owned<SCOTCH_Strat, SCOTCH_stratInit, SCOTCH_stratExit> strategy;
  check(SCOTCH_stratGraphMapBuild(&strategy, SCOTCH_STRATSPEED, ranks * threads, kImbalance));
  std::vector<SCOTCH_Num> parts(graph.size());
  check(SCOTCH_graphMap(&bound, &machine, &strategy, parts.data()));
  return {parts.begin(), parts.end()};
}

}  // namespace tw::engine
