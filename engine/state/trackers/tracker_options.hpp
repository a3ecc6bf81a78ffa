#pragma once

struct perf_event_attr;

namespace tw::engine {

/// Lets a test take the paths that other machines would.
struct TrackerOptions {
  bool allow_userfaultfd = true;
  /// Sampled in place of retired stores.
  const perf_event_attr* pebs_event = nullptr;
};

}  // namespace tw::engine
