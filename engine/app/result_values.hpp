// A finished run as the values that a caller of the library gets.
#pragma once

#include <tw/run_result.hpp>

#include "engine/app/report.hpp"
#include "engine/app/value_sink.hpp"

namespace tw::engine {

/// All but the status, the message and the warnings. It takes what `output` holds.
RunResult result_values(const Report& report, ValueSink& output);
/// By every rank together: gives each rank 0's values.
void share_values(comm::Cluster& cluster, RunResult& values);

}  // namespace tw::engine
