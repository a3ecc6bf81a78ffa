#pragma once

#include "engine/state/store_sink.hpp"
#include "engine/state/trackers/write_tracker.hpp"

namespace tw::engine {

/// The model's own code marks the chunks, through the hooks in engine/state/hooks/.
class HookTracker final : public WriteTracker {
 public:
  [[nodiscard]] CheckpointMode method_for(const Region& /*region*/) const override { return CheckpointMode::hooks; }
  double collect(Region& /*region*/) override { return 0; }
  [[nodiscard]] bool watches_thread() const override { return true; }
  void enter(Shadow& shadow) override { store_sink = &shadow; }
  void leave(Shadow& /*shadow*/) override { store_sink = nullptr; }
};

}  // namespace tw::engine
