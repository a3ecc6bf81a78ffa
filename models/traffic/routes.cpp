#include "routes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <future>
#include <limits>
#include <queue>
#include <thread>
#include <utility>

#include "input/text_file.hpp"

namespace traffic {
namespace {

static_assert(std::endian::native == std::endian::little && std::bit_width(kMaxLinks) + 7 <= 32,
              "a next hop must fit in the four bytes from its first");

constexpr double kNever = std::numeric_limits<double>::infinity();
constexpr std::uint64_t kWorkForAThread = 2'000'000;
constexpr unsigned kMaxThreads = 8;

/// The network with its links reversed, packed for searching.
struct ReversedGraph {
  struct Arc {
    double time_s;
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
        arcs.push_back(
            {link.free_time_s, link.from, hops[index], network.nodes[link.from].passable, is_mid_road(link.from)});
      }
      starts.push_back(static_cast<std::uint32_t>(arcs.size()));
    }
  }

  std::vector<std::uint32_t> starts{0};
  std::vector<Arc> arcs;
};

/// Dijkstra's search, backwards from a destination. A hop changes only for a strictly shorter time, so the hops form a
/// tree even where a cycle takes no time.
class Search {
 public:
  explicit Search(const ReversedGraph& graph) : graph_(graph) {}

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
      const double time_s = times_s_[node] + arc.time_s;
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

  const ReversedGraph& graph_;
  std::vector<double> times_s_;
  std::vector<std::uint32_t> hops_;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> frontier_;
  std::vector<NodeIndex> chain_;
};

}  // namespace

Routes::Routes(const Network& network, const Demand& demand) : flow_targets_(demand.size()), first_bits_{0} {
  std::vector<Target> node_targets(network.nodes.size(), kUnreachable);
  std::vector<std::vector<std::uint32_t>> flows_to;
  for (std::uint32_t flow = 0; flow < demand.size(); ++flow) {
    Target& target = node_targets[demand[flow].destination];
    if (target == kUnreachable) {
      target = static_cast<Target>(destinations_.size());
      destinations_.push_back(demand[flow].destination);
      flows_to.emplace_back();
    }
    flows_to[target].push_back(flow);
  }
  const std::uint64_t work = destinations_.size() * std::max(network.links.size(), network.nodes.size());
  if (work > kMaxRoutingWork) {
    refuse(
        fmt::format("routes to {} destinations over {} links and {} nodes are past the limit: destinations times "
                    "links, or times nodes, may be at most {}",
                    destinations_.size(), network.links.size(), network.nodes.size(), kMaxRoutingWork));
  }

  const Adjacency leaving{network, &Link::from};
  for (NodeIndex node = 0; node < network.nodes.size(); ++node) {
    const auto last_hop = static_cast<std::uint32_t>(std::max<std::size_t>(leaving[node].size(), 1) - 1);
    first_bits_.push_back(first_bits_.back() + std::bit_width(last_hop));
  }
  // The spare bytes keep every four-byte access within its row.
  row_bytes_ = first_bits_.back() / 8 + sizeof(std::uint32_t);
  table_.resize(destinations_.size() * row_bytes_);

  const ReversedGraph graph{network, leaving};
  const auto threads = static_cast<Target>(std::min<std::uint64_t>(
      std::clamp(std::thread::hardware_concurrency(), 1U, kMaxThreads), 1 + work / kWorkForAThread));
  const auto fill_rows = [&](Target first) {
    Search search{graph};
    for (Target target = first; target < destinations_.size(); target += threads) {
      search.run(destinations_[target]);
      store(target, search.hops());
      for (const std::uint32_t flow : flows_to[target]) {
        flow_targets_[flow] = search.reaches_from(demand[flow].origin) ? target : kUnreachable;
      }
    }
  };
  std::vector<std::future<void>> others;
  for (Target first = 1; first < threads; ++first) others.push_back(std::async(fill_rows, first));
  fill_rows(0);
  for (std::future<void>& other : others) other.get();
}

void Routes::store(Target target, std::span<const std::uint32_t> hops) {
  std::uint8_t* byte = &table_[target * row_bytes_];
  std::uint64_t pending = 0;
  std::uint32_t written_bits = 0;
  for (NodeIndex node = 0; node < hops.size(); ++node) {
    pending |= std::uint64_t{hops[node]} << (first_bits_[node] - written_bits);
    if (first_bits_[node + 1] - written_bits < 32) continue;
    std::memcpy(byte, &pending, 4);
    byte += 4;
    pending >>= 32;
    written_bits += 32;
  }
  std::memcpy(byte, &pending, 4);
}

}  // namespace traffic
