// A model's program, from its command line to its exit status.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/app/declarations.hpp"

namespace tw {
class Model;
}  // namespace tw

namespace tw::engine {

/// Returns the same status on every rank, and only once rank 0 has written everything.
int run_program(detail::Declarations& model, const std::vector<std::string>& arguments,
                const std::function<void(Model&)>& build);

}  // namespace tw::engine
