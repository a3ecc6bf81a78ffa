// The built-in network.
#pragma once

#include "network.hpp"

namespace traffic {

/// The main motorways of the Italian mainland. The distances are approximate. With `by_city_size`, more cars enter at
/// the large cities.
Network italian_motorways(bool by_city_size);

}  // namespace traffic
