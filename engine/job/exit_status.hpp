#pragma once

namespace tw::engine {

inline constexpr int kStatusDone = 0;
inline constexpr int kStatusModelFault = 1;
inline constexpr int kStatusBadInput = 2;
/// Out of memory, disk or network.
inline constexpr int kStatusNoResource = 3;
inline constexpr int kStatusSnapshot = 75;

}  // namespace tw::engine
