// Keeps a run from writing over its own inputs, one of its outputs over another, a saved run, or the folders of
// a run that is still going.
#pragma once

#include <deque>

#include "engine/app/declarations.hpp"
#include "engine/app/engine_options.hpp"
#include "engine/job/settings.hpp"
#include "engine/output/folder_lock.hpp"

namespace tw::engine {

/// Makes the folders of `--out` and `--snapshot`, which are this run's alone while the locks last. Throws InputError
/// that names the file and what it holds, or the folder; it has then changed no file.
std::deque<FolderLock> claim_outputs(const detail::Declarations& model, const EngineOptions& options,
                                     const Settings& settings);

}  // namespace tw::engine
