#pragma once

#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace tw::engine {

using ByteRange = std::span<std::byte>;

/// The unit in which the engine lays out and compares memory. The system's own page may be a multiple of it.
inline constexpr std::size_t kPageBytes = 4096;
inline constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
/// A block of LP state that is at least this long has whole pages to itself.
inline constexpr std::size_t kOwnPagesBytes = std::size_t{32} << 10;
inline constexpr std::size_t kMallocOverheadBytes = 16;

/// 16 or 64 KiB on many Arm systems.
inline std::size_t system_page_bytes() { return static_cast<std::size_t>(getpagesize()); }

/// `step` is a power of two.
constexpr std::size_t round_up(std::size_t bytes, std::size_t step) { return (bytes + step - 1) & ~(step - 1); }

inline std::byte* align_up(std::byte* pointer, std::size_t step) {
  return pointer + (-reinterpret_cast<std::uintptr_t>(pointer) & (step - 1));
}

inline std::byte* align_down(std::byte* pointer, std::size_t step) {
  return pointer - (reinterpret_cast<std::uintptr_t>(pointer) & (step - 1));
}

/// The pages of that size that lie wholly within `range`.
inline ByteRange whole_pages_within(ByteRange range, std::size_t page_bytes) {
  std::byte* const first = align_up(range.data(), page_bytes);
  std::byte* const end = align_down(range.data() + range.size(), page_bytes);
  return first < end ? ByteRange{first, end} : ByteRange{};
}

}  // namespace tw::engine
