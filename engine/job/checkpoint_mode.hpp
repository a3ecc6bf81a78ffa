#pragma once

#include <array>

namespace tw::engine {

/// How a checkpoint finds what to save: everything, or what one of the write trackers names.
enum class CheckpointMode { automatic, full, diff, pages, hooks, pebs };
/// Of all but `automatic`, which only chooses among them.
inline constexpr std::array kCheckpointMethodNames{"full", "diff", "pages", "hooks", "pebs"};

}  // namespace tw::engine
