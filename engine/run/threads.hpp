// The real threads of one rank.
#pragma once

#include <memory>

#include "engine/worker/thread_pool.hpp"

namespace tw::engine {

/// A thread for each worker; the calling thread is the progress thread.
std::unique_ptr<ThreadPool> start_threads(const Settings& settings, preempt::Interrupter& interrupter);

}  // namespace tw::engine
