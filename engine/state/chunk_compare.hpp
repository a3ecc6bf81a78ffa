// Finding the chunks in which two pages differ.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tw::engine {

/// The unit of an incremental checkpoint. A page has 64, one word of a bitmap.
inline constexpr std::size_t kChunkBytes = 64;

/// Bit i is set if chunk i differs.
using ComparePage = std::uint64_t (*)(const std::byte* left, const std::byte* right);

std::uint64_t compare_page_sse2(const std::byte* left, const std::byte* right);
std::uint64_t compare_page_avx2(const std::byte* left, const std::byte* right);

/// The fastest that this processor can run.
ComparePage best_compare_page();

}  // namespace tw::engine
