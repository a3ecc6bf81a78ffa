// The two phases in which every LP runs once, as if in id order: the constructors, and `finish`.
#pragma once

#include "engine/output/ordered_writer.hpp"
#include "engine/run/ending.hpp"

namespace tw::engine {

/// By every rank together. What comes before the first failure takes effect. Gives an ending if an LP failed, or
/// called `stop`.
std::optional<Ending> run_phase(const RankState& rank, WorkerSet& workers, OrderedWriter& writer,
                                const std::function<PhaseResult(LpWalker&)>& phase);

}  // namespace tw::engine
