#pragma once

#include "engine/state/trackers/write_tracker.hpp"

namespace tw::engine {

/// Leaves all the work to the comparison with the shadow copy.
class DiffTracker final : public WriteTracker {
 public:
  [[nodiscard]] CheckpointMode method_for(const Region& /*region*/) const override { return CheckpointMode::diff; }
  double collect(Region& region) override {
    region.mark_all();
    return 0;
  }
};

}  // namespace tw::engine
