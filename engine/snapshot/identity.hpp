// What a run must have in common with the snapshot that it continues, and what a branch may change.
#pragma once

#include <vector>

#include "engine/job/branch.hpp"
#include "engine/snapshot/manifest.hpp"

namespace tw::engine {

std::vector<Fact> identity_of(const Job& job);

// The rest throw std::runtime_error with the reason.

/// Gives what `job` has changed, which is nothing unless it is a branch.
std::vector<Branch::Change> compare_identity(const Manifest& saved, const Job& job);
std::uint64_t seed_of(const Manifest& saved);
Time warmup_of(const Manifest& saved);

}  // namespace tw::engine
