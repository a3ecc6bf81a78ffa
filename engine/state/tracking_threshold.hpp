// When an LP changes from full checkpoints to incremental ones.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/job/checkpoint_mode.hpp"

namespace tw::engine {

/// Under `auto`, a smaller state is always copied whole, since finding out what changed would take as long.
inline constexpr std::size_t kWorthTrackingBytes = std::size_t{8} << 10;
/// Under `auto`, a state of this size is tracked from its first checkpoint.
inline constexpr std::size_t kTrackedAtOnceBytes = std::size_t{256} << 10;
/// Making the shadow copy and trying each method cost about as much as this many full copies.
inline constexpr std::uint64_t kCopiesBeforeTracking = 32;

/// Input: the checkpoint mode, and how many checkpoints the LP has had.
/// Output: the size of state from which its writes are tracked. Once started, tracking goes on.
/// Law: `full` never tracks, and a named tracker always does. Under `auto` the threshold is kTrackedAtOnceBytes for the
/// first kCopiesBeforeTracking checkpoints and kWorthTrackingBytes afterwards, so an LP of middling size that is seldom
/// saved never pays for starting.
constexpr std::size_t tracking_threshold_bytes(CheckpointMode mode, std::uint64_t saves) {
  if (mode != CheckpointMode::automatic) return mode == CheckpointMode::full ? SIZE_MAX : 0;
  return saves < kCopiesBeforeTracking ? kTrackedAtOnceBytes : kWorthTrackingBytes;
}

}  // namespace tw::engine
