#pragma once

#include <optional>

#include "engine/state/method_chooser.hpp"
#include "engine/state/shadow.hpp"

namespace tw::engine {

/// What an LP has once it may take incremental checkpoints.
struct Tracking {
  Shadow shadow;
  /// Present only under `--checkpoint auto`.
  std::optional<MethodChooser> chooser;
};

}  // namespace tw::engine
