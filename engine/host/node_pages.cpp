#include "engine/host/node_pages.hpp"

#include <numaif.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <vector>

#include "engine/host/sizes.hpp"

namespace tw::engine {
namespace {

constexpr int kMaxNodes = 1024;
/// The kernel reads one bit fewer than it is told.
constexpr int kMaskBits = kMaxNodes + 1;
using NodeMask = std::array<std::uint64_t, kMaxNodes / 64 + 1>;

}  // namespace

bool can_place_on(std::span<const int> nodes) {
  NodeMask allowed{};
  if (get_mempolicy(nullptr, allowed.data(), kMaskBits, nullptr, MPOL_F_MEMS_ALLOWED) != 0) return false;
  if (move_pages(0, 0, nullptr, nullptr, nullptr, 0) != 0) return false;
  return std::ranges::all_of(
      nodes, [&](int node) { return node >= 0 && node < kMaxNodes && ((allowed[node / 64] >> (node % 64)) & 1) != 0; });
}

void claim_placement(std::span<std::byte> mapping) {
  // A huge page would tie several groups to one node.
  madvise(mapping.data(), mapping.size(), MADV_NOHUGEPAGE);
  // Any policy of its own keeps automatic NUMA balancing off a mapping. Balancing unmaps the pages that it samples,
  // and on some kernels, 6.1 among them, `move_pages` then passes over those.
  mbind(mapping.data(), mapping.size(), MPOL_LOCAL, nullptr, 0, 0);
}

void prefer_node(std::span<std::byte> mapping, int node) {
  if (node == kAnyNode) return;
  NodeMask only{};
  only.at(node / 64) = std::uint64_t{1} << (node % 64);
  // Where this is refused the pages lie by their first writer, which costs only time.
  mbind(mapping.data(), mapping.size(), MPOL_PREFERRED, only.data(), kMaskBits, 0);
}

void populate_on_node(std::span<std::byte> pages, int node) {
  for (std::size_t offset = 0; offset < pages.size(); offset += kPageBytes) {
    *static_cast<volatile std::byte*>(&pages[offset]) = std::byte{0};
  }
  move_to_node(pages, node);
}

std::uint64_t move_to_node(std::span<std::byte> pages, int node) {
  std::vector<void*> addresses;
  for (std::size_t offset = 0; offset < pages.size(); offset += kPageBytes) addresses.push_back(&pages[offset]);
  std::vector<int> status(addresses.size());
  const auto count_on_node = [&]() -> std::int64_t {
    const bool known = move_pages(0, addresses.size(), addresses.data(), nullptr, status.data(), 0) == 0;
    return known ? std::ranges::count(status, node) : 0;
  };
  const std::int64_t before = count_on_node();
  if (before == std::ssize(addresses)) return 0;
  const std::vector<int> targets(addresses.size(), node);
  // A page that is busy, or finds the node full, stays where it is; that costs only time.
  move_pages(0, addresses.size(), addresses.data(), targets.data(), status.data(), MPOL_MF_MOVE);
  return std::max<std::int64_t>(count_on_node() - before, 0);
}

}  // namespace tw::engine
