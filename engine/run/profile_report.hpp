// Collects where the workers' time went, their timelines and the causes of their rollbacks, at the end of a run.
#pragma once

#include <memory>
#include <span>

#include "engine/worker/worker.hpp"

namespace tw::engine {

/// By every rank together; gives all but `progress`. `start_ns` is when this rank began its first event.
Profile gather_profile(comm::Cluster& cluster, std::span<const std::unique_ptr<Worker>> workers, std::int64_t start_ns);

}  // namespace tw::engine
