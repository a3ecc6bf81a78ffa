// Why a parallel run was slow.
#pragma once

#include <span>
#include <string>

#include "engine/job/profile.hpp"

namespace tw::engine {

/// One sentence with the likeliest cause, if the workers spent most of their time held back or rolling back, and else
/// nothing. Time for which load sharing put a worker to sleep does not count. `oversubscribed` says that workers
/// outnumber cores.
std::string explain_lost_time(std::span<const WorkerTime> workers, bool oversubscribed);

}  // namespace tw::engine
