// An order of the nodes that keeps neighbours together.
#pragma once

#include <vector>

#include "network.hpp"

namespace traffic {

/// Every node once. Any block of this order is a compact region, so few links cross between ranks or workers, however
/// many there are.
std::vector<NodeIndex> order_by_locality(const Network& network);

}  // namespace traffic
