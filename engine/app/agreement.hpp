// Makes a step of the set-up succeed or fail on all ranks together, with one message.
#pragma once

#include <functional>
#include <vector>

#include "engine/job/collective.hpp"
#include "engine/job/job.hpp"

namespace tw::engine {

/// What the exception being handled means for the run.
Error error_from_exception();

/// Runs `step` on every rank. If it throws on any, every rank gets the error of the lowest of those. A
/// comm::NetworkError passes through.
Error attempt_together(comm::Cluster& cluster, const std::function<void()>& step);

/// Returns status 2 on every rank, naming the first subject on which some rank differs from rank 0.
Error compare_across_ranks(comm::Cluster& cluster, const std::vector<Fact>& mine);

}  // namespace tw::engine
