// One worker's LPs and pending events, to and from a snapshot's part files.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "engine/snapshot/manifest.hpp"
#include "engine/snapshot/stored_lp.hpp"

namespace tw::engine {

// Both are called on the thread of a worker that has LPs, in a pause, once they are up to date. They return the halt of
// a `serialize` that fails.

/// Sets `part.bytes` to what `write_part` would write.
std::optional<Halt> measure_part(Worker& worker, Manifest::Part& part);
/// Writes where `part.file` and `part.offset` say, and fills in the rest. Throws std::runtime_error if that cannot be
/// done, or if the part was measured and has another length now.
std::optional<Halt> write_part(Worker& worker, const std::filesystem::path& folder, Manifest::Part& part);

// The rest throw std::runtime_error with the reason.

/// Checks that every file is there, and has its length.
void check_files(const std::filesystem::path& folder, std::span<const Manifest::Part> parts);
/// The ids of a part's LPs, of which the model has `lps`.
std::vector<IdRange> ids_in_part(const std::filesystem::path& folder, const Manifest& manifest,
                                 const Manifest::Part& part, LpId lps);
/// On the worker's thread, once its LPs are constructed: loads them and their events from those of the manifest's parts
/// that hold them. `event_types` gives this program's number for each of the manifest's.
void read_parts(Worker& worker, const LpTable& lps, const std::filesystem::path& folder, const Manifest& manifest,
                const std::vector<std::optional<std::uint16_t>>& event_types, const LoadChanges& changes);

}  // namespace tw::engine
