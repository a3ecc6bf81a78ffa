// Shared data that handlers may change.
#pragma once

#include <vector>

#include "engine/state/model_heap.hpp"

namespace tw::engine {

/// All that `tw::shared_on_purpose` has marked, and any buffers that the model has given the standard streams.
std::vector<AddressRange> exempt_ranges();

}  // namespace tw::engine
