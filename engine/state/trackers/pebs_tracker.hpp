#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "engine/state/trackers/sample_ring.hpp"
#include "engine/state/trackers/write_tracker.hpp"

namespace tw::engine {

/// A chunk in which the processor samples a store, while a handler runs, is saved without being compared. PEBS drops
/// stores and gives no sizes, so an exact tracker stands behind it: of what that names, the chunks that have no sample
/// are compared, and those that did change are counted as missed.
class PebsTracker final : public WriteTracker {
 public:
  /// Samples retired stores, or else `event`. Throws tw::InputError if that cannot be done.
  PebsTracker(const perf_event_attr* event, WriteTracker& backstop);

  [[nodiscard]] CheckpointMode method_for(const Region& /*region*/) const override { return CheckpointMode::pebs; }
  void watch(Region& region) override { backstop_.watch(region); }
  void unwatch(Region& region) override { backstop_.unwatch(region); }
  double collect(Region& region) override { return backstop_.collect(region); }
  double find_changes(Region& region) override;
  [[nodiscard]] bool takes_samples() const override { return true; }
  [[nodiscard]] bool watches_thread() const override { return true; }
  void enter(Shadow& shadow) override;
  void leave(Shadow& shadow) override;

  // Relaxed: a statistic.
  [[nodiscard]] std::uint64_t missed_chunks() const { return missed_chunks_.load(std::memory_order_relaxed); }

 private:
  SampleRing* ring();

  perf_event_attr event_;
  WriteTracker& backstop_;
  std::mutex mutex_;
  /// Empty for a thread that the kernel refused; all its stores are then missed.
  std::map<pid_t, std::optional<SampleRing>> rings_;
  std::atomic<std::uint64_t> missed_chunks_{0};
};

}  // namespace tw::engine
