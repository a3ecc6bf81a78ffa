#pragma once

#include <memory>

#include "engine/state/trackers/page_watch.hpp"
#include "engine/state/trackers/write_tracker.hpp"

namespace tw::engine {

/// Asks the MMU about regions that have pages to themselves. The others are small, and are compared whole.
class PageTracker final : public WriteTracker {
 public:
  /// Null unless `watch` exists and is seen to work on this system.
  static std::unique_ptr<PageTracker> make(std::unique_ptr<PageWatch> watch);

  PageTracker(std::unique_ptr<PageWatch> watch, double fault_ns) : watch_(std::move(watch)), fault_ns_(fault_ns) {}

  void admit(ByteRange mapping) { watch_->admit(mapping); }
  [[nodiscard]] CheckpointMode method_for(const Region& region) const override {
    return region.pages.watched ? CheckpointMode::pages : CheckpointMode::diff;
  }
  void watch(Region& region) override;
  void unwatch(Region& region) override;
  double collect(Region& region) override;

 private:
  std::unique_ptr<PageWatch> watch_;
  double fault_ns_;
};

}  // namespace tw::engine
