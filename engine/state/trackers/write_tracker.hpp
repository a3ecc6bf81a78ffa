// The one interface behind which an incremental checkpoint learns what was written.
#pragma once

#include "engine/job/checkpoint_mode.hpp"
#include "engine/state/region.hpp"

namespace tw::engine {

class Shadow;

/// One serves all of a rank's LPs, from all its threads. It may name too much, since what it names is then compared
/// with the shadow copy, but never too little.
class WriteTracker {
 public:
  virtual ~WriteTracker() = default;

  /// How it finds the changes of a region that it watches.
  [[nodiscard]] virtual CheckpointMode method_for(const Region& region) const = 0;
  virtual void watch(Region& /*region*/) {}
  virtual void unwatch(Region& /*region*/) {}
  /// Marks every chunk written since `watch` or the last call. Returns an estimate, in nanoseconds, of what the
  /// handlers paid for that.
  virtual double collect(Region& region) = 0;
  /// Leaves marked what a checkpoint must save, and a rollback put back. Returns what `collect` does.
  virtual double find_changes(Region& region) {
    const double overhead_ns = collect(region);
    region.narrow();
    return overhead_ns;
  }
  /// Whether it calls Shadow::note_sample.
  [[nodiscard]] virtual bool takes_samples() const { return false; }

  /// Whether it sees only what is written between `enter` and `leave`.
  [[nodiscard]] virtual bool watches_thread() const { return false; }
  virtual void enter(Shadow& /*shadow*/) {}
  virtual void leave(Shadow& /*shadow*/) {}
};

}  // namespace tw::engine
