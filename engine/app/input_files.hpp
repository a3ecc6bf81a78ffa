// The files from which a model is built, as facts that ranks and snapshots can compare.
#pragma once

#include <filesystem>
#include <vector>

#include "engine/job/job.hpp"

namespace tw::engine {

/// Reads every file whole. Throws InputError.
std::vector<Fact> describe_inputs(const std::vector<std::filesystem::path>& files);

}  // namespace tw::engine
