#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace tw::engine {

using ByteRange = std::span<std::byte>;

inline constexpr std::size_t kPageBytes = 4096;
inline constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
/// A block of LP state that is at least this long has whole pages to itself.
inline constexpr std::size_t kOwnPagesBytes = std::size_t{32} << 10;
inline constexpr std::size_t kMallocOverheadBytes = 16;

/// `step` is a power of two.
constexpr std::size_t round_up(std::size_t bytes, std::size_t step) { return (bytes + step - 1) & ~(step - 1); }

inline std::byte* align_up(std::byte* pointer, std::size_t step) {
  return pointer + (-reinterpret_cast<std::uintptr_t>(pointer) & (step - 1));
}

inline std::byte* align_down(std::byte* pointer, std::size_t step) {
  return pointer - (reinterpret_cast<std::uintptr_t>(pointer) & (step - 1));
}

}  // namespace tw::engine
