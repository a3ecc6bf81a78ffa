#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "engine/state/state_space.hpp"

namespace tw::engine::test {

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = kKiB * kKiB;

inline Settings settings_for(CheckpointMode mode) {
  Settings settings;
  settings.checkpoint = mode;
  return settings;
}

struct Lp {
  Lp(StateSpace& space, std::uint32_t group, std::size_t bytes)
      : fixed(space.place(group, bytes, 16), bytes), memory(space.open(group, fixed.data(), bytes)) {}

  ByteRange fixed;
  std::unique_ptr<LpMemory> memory;
};

}  // namespace tw::engine::test
