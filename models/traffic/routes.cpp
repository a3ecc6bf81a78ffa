#include "routes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <future>
#include <thread>

#include "input/text_file.hpp"
#include "search.hpp"

namespace traffic {
namespace {

static_assert(std::endian::native == std::endian::little && std::bit_width(kMaxLinks) + 7 <= 32,
              "a next hop must fit in the four bytes from its first");

constexpr std::uint64_t kWorkForAThread = 2'000'000;
constexpr unsigned kMaxThreads = 8;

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
    Search search{graph, graph.free_times_s};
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
