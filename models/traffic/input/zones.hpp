// The zones of a GMNS network: the node at which each one's trips start and end, and whether that is a centroid.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "network.hpp"

namespace traffic {

/// What the user says that the zones' nodes are. No route passes through a centroid.
enum class ZoneNodes : std::uint8_t { automatic, centroids, junctions };

/// What the files say of one node.
struct ZoneMarks {
  std::string_view zone_id;
  bool on_connector = false;
  bool on_road = false;

  [[nodiscard]] bool only_connectors() const { return on_connector && !on_road; }
};

/// Fills in `network.zone_ids`, and adds the centroids that the file does not call so. `marks` has an entry for each
/// node, and `file` is for warnings.
void settle_zones(Network& network, std::span<const ZoneMarks> marks, ZoneNodes zone_nodes, std::string_view file,
                  Warnings& warnings);

}  // namespace traffic
