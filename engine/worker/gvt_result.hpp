// What the last GVT round found, as the workers read it.
#pragma once

#include <cstdint>

#include "engine/queue/keys.hpp"
#include "engine/queue/sequence_lock.hpp"

namespace tw::engine {

/// The ways in which rank 0 may hold too much text. Each is one bit of a set.
enum OutputBacklog : std::uint16_t {
  /// It waits for the disk or the pipe: no event runs.
  kUnwrittenText = 1,
  /// It waits for the text of an earlier event: only the least event runs.
  kUnorderedText = 2,
};

struct GvtResult {
  Key gvt = kFirstKey;
  /// The least time at which any worker stood. It is fresher than GVT, and only a hint.
  Time horizon = 0;
  /// Within a safe window: the events before this time may run.
  Time safe_before = 0;
  /// Every worker is to commit what is below `gvt`, roll back the rest, and stop.
  std::uint16_t pause = 0;
  /// Some rank is near its memory limit: only the least event runs.
  std::uint16_t short_of_memory = 0;
  /// This rank's messages wait for credit: only the least event runs here.
  std::uint16_t congested = 0;
  /// A set of OutputBacklog.
  std::uint16_t output_backlog = 0;

  bool operator==(const GvtResult&) const = default;
};

}  // namespace tw::engine
