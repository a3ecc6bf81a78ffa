// The shortest free-flow route from every node to every destination.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "network.hpp"

namespace traffic {

/// Destinations times links. It bounds the time of the searches, and the table to 1.25 GB.
inline constexpr std::uint64_t kMaxRoutingWork = 10'000'000'000;

/// A table of next hops. Each takes only the bits that its node's choice of links needs: one or two on most roads.
class Routes {
 public:
  /// Numbers the destinations that the demand has.
  using Target = std::uint32_t;
  static constexpr Target kUnreachable = UINT32_MAX;

  Routes() = default;
  Routes(const Network& network, const Demand& demand);

  /// The target of the demand's `flow`th flow.
  [[nodiscard]] Target target_of(std::size_t flow) const { return flow_targets_[flow]; }
  [[nodiscard]] Target target_count() const { return static_cast<Target>(destinations_.size()); }
  [[nodiscard]] NodeIndex node_of(Target target) const { return destinations_[target]; }

  /// Which of the links that leave `node`, in the order of `Adjacency`, leads towards `target`.
  [[nodiscard]] std::uint32_t next_hop(NodeIndex node, Target target) const {
    const std::uint32_t first_bit = first_bits_[node];
    std::uint32_t window = 0;
    std::memcpy(&window, &table_[target * row_bytes_ + first_bit / 8], sizeof window);
    return (window >> (first_bit % 8)) & ((1U << (first_bits_[node + 1] - first_bit)) - 1);
  }

 private:
  void store(Target target, std::span<const std::uint32_t> hops);

  std::vector<NodeIndex> destinations_;
  std::vector<Target> flow_targets_;
  /// Where each node's bits start in a target's row.
  std::vector<std::uint32_t> first_bits_;
  std::size_t row_bytes_ = 0;
  std::vector<std::uint8_t> table_;
};

}  // namespace traffic
