// One worker's LPs and pending events, to and from a snapshot's part files.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "engine/snapshot/manifest.hpp"
#include "engine/worker/worker.hpp"

namespace tw::engine {

/// On the thread of a worker that has LPs, in a pause, once they are up to date. Writes its file, and describes it in
/// `part`. Throws std::runtime_error if the file cannot be written, and returns the halt of a `serialize` that fails.
std::optional<Halt> write_part(Worker& worker, const std::filesystem::path& folder, bool lists_ids,
                               Manifest::Part& part);

/// On the worker's thread, once its LPs are constructed: loads them and their events from the parts that hold them.
/// `event_types` gives this program's number for each of the manifest's. Throws std::runtime_error with the reason.
void read_parts(Worker& worker, const LpTable& lps, const std::filesystem::path& folder, const Manifest& manifest,
                const std::vector<std::optional<std::uint16_t>>& event_types);

}  // namespace tw::engine
