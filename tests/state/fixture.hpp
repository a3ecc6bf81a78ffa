#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <system_error>

#include "engine/state/state_space.hpp"
#include "engine/state/trackers/sample_ring.hpp"

namespace tw::engine::test {

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = kKiB * kKiB;

inline Settings settings_for(CheckpointMode mode) {
  Settings settings;
  settings.checkpoint = mode;
  return settings;
}

/// For tests that call `note_store` themselves.
struct PretendHooks {
  explicit PretendHooks(bool linked) { store_hooks_linked = linked; }
  ~PretendHooks() { store_hooks_linked = false; }
};

inline perf_event_attr page_fault_event() {
  perf_event_attr event{};
  event.type = PERF_TYPE_SOFTWARE;
  event.config = PERF_COUNT_SW_PAGE_FAULTS;
  event.sample_period = 1;
  return event;
}

inline bool can_sample(const perf_event_attr& event) {
  try {
    const SampleRing ring{event, 1};
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

struct Lp {
  Lp(StateSpace& space, std::uint32_t group, std::size_t bytes)
      : fixed(space.place(group, bytes, 16), bytes), memory(space.open(group, fixed.data(), bytes)) {}

  ByteRange fixed;
  std::unique_ptr<LpMemory> memory;
};

}  // namespace tw::engine::test
