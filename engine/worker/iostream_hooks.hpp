// Functions of the C++ library's streams that the executable defines in front of it. They tell the running event of
// each write to a shared stream, and find the model's own streams on standard output.
#pragma once

#include <ios>
#include <vector>

namespace tw::engine {

/// The living streams, other than `std::cout`, that were given its buffer outside any handler.
std::vector<std::ios*> streams_on_standard_output();

}  // namespace tw::engine
