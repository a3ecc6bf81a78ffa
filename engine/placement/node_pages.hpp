// Putting pages on a NUMA node.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace tw::engine {

/// Whether this process may have memory on all of `nodes`, and may make the calls that put it there.
bool can_place_on(std::span<const int> nodes);

/// Gives memory to untouched pages, on `node` if it has room, whichever thread calls. Unlike `mbind`, this splits no
/// mapping.
void populate_on_node(std::span<std::byte> pages, int node);

/// Returns how many pages changed node.
std::uint64_t move_to_node(std::span<std::byte> pages, int node);

}  // namespace tw::engine
