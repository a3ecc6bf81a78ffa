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

/// Marks the chunks whose addresses the processor samples while a handler runs. PEBS drops stores, so everything is
/// compared as well, and the changed chunks that no sample named are counted.
class PebsTracker final : public WriteTracker {
 public:
  /// Samples retired stores, or else `event`. Throws tw::InputError if that cannot be done.
  explicit PebsTracker(const perf_event_attr* event);

  double collect(Region& region) override;
  [[nodiscard]] bool watches_thread() const override { return true; }
  void enter(Shadow& shadow) override;
  void leave(Shadow& shadow) override;

  // Relaxed: a statistic.
  [[nodiscard]] std::uint64_t missed_chunks() const { return missed_chunks_.load(std::memory_order_relaxed); }

 private:
  SampleRing* ring();

  perf_event_attr event_;
  std::mutex mutex_;
  /// Empty for a thread that the kernel refused; all its stores are then missed.
  std::map<pid_t, std::optional<SampleRing>> rings_;
  std::atomic<std::uint64_t> missed_chunks_{0};
};

}  // namespace tw::engine
