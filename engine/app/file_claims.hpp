// Keeps a run from writing over its own inputs, one of its outputs over another, or a saved run.
#pragma once

#include "engine/app/declarations.hpp"
#include "engine/app/engine_options.hpp"
#include "engine/job/settings.hpp"

namespace tw::engine {

/// Throws InputError that names the file and what it holds. Changes nothing on disk.
void refuse_overwrites(const detail::Declarations& model, const EngineOptions& options, const Settings& settings);

}  // namespace tw::engine
