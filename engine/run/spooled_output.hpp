// Empties the workers' spools, in pieces that are small however much they hold.
#pragma once

#include "engine/job/collective.hpp"
#include "engine/output/ordered_writer.hpp"
#include "engine/worker/worker_set.hpp"

namespace tw::engine {

/// By every rank together, in a pause. What lies below `bound` takes effect: its text and rows go to rank 0's writer in
/// the order of their keys, and its counts to this rank's totals. The rest is dropped.
Error commit_spooled_output(comm::Cluster& cluster, WorkerSet& workers, OrderedWriter& writer, const Key& bound);

}  // namespace tw::engine
