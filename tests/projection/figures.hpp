// The line of JSON that a predictor prints.
#pragma once

#include <fmt/format.h>

#include "engine/run/simulate.hpp"

namespace tw::projection {

void put(const char* name, auto value) { fmt::print(R"(, "{}": {})", name, value); }

/// Opens the line, with the figures that every run has.
inline void begin_figures(const engine::Result& result) {
  fmt::print(R"({{"digest": "{:016x}")", result.digest);
  put("wall_seconds", result.wall_seconds);
  put("committed", result.committed);
  put("processed", result.counts.processed);
  put("rollbacks", result.counts.rollbacks);
  put("preempted_rollbacks", result.counts.preempted_rollbacks);
  put("abandoned", result.counts.abandoned);
}

inline void end_figures() { fmt::print("}}\n"); }

}  // namespace tw::projection
