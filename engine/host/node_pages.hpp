// Putting pages on a NUMA node.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace tw::engine {

inline constexpr int kAnyNode = -1;

/// Whether this process may have memory on all of `nodes`, and may make the calls that put it there.
bool can_place_on(std::span<const int> nodes);

/// For a new mapping: stops the kernel from placing its pages by rules of its own.
void claim_placement(std::span<std::byte> mapping);

/// For a new mapping: its pages come from `node` while that has room, whichever thread writes them first, and the
/// kernel leaves them there. Does nothing for `kAnyNode`.
void prefer_node(std::span<std::byte> mapping, int node);

/// Gives memory to untouched pages, on `node` if it has room, whichever thread calls. Unlike a policy for each run,
/// this splits no mapping. It is quickest from a thread on that node.
void populate_on_node(std::span<std::byte> pages, int node);

/// Returns how many pages changed node.
std::uint64_t move_to_node(std::span<std::byte> pages, int node);

}  // namespace tw::engine
