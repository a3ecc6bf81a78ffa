// A run for a caller that goes on afterwards.
#pragma once

#include <functional>
#include <tw/run_result.hpp>
#include <tw/run_settings.hpp>

#include "engine/app/declarations.hpp"

namespace tw::engine {

/// Leaves `model`, the variables of the options that were given, and the standard streams as they were.
RunResult run_as_library(detail::Declarations& model, const RunSettings& settings,
                         const std::function<void(Model&)>& build);

}  // namespace tw::engine
