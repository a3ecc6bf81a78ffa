// Collects where the workers' time went, their timelines and the causes of their rollbacks, at the end of a run.
#pragma once

#include <memory>
#include <span>

#include "engine/worker/worker_set.hpp"

namespace tw::engine {

/// Adds the workers' notes to this rank's profile. `start_ns` is when the rank began its first event.
void add_to_profile(Profile& mine, const WorkerSet& workers, std::int64_t start_ns);

/// By every rank together. Gives all but `progress` and `awake_ranks`, on rank 0.
Profile gather_profile(comm::Cluster& cluster, const Profile& mine);

}  // namespace tw::engine
