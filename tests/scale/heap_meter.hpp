// Counts what each rank of a simulated machine holds on the heap.
#pragma once

#include <cstdint>

namespace tw::scale {

/// Forgets all that was counted. A block belongs to the rank whose thread allocated it.
void start_metering(int ranks);
/// The most that the rank has held since then.
std::int64_t peak_heap_bytes(int rank);

}  // namespace tw::scale
