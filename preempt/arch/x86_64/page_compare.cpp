// Compares pages with SSE2, which every x86-64 processor has, or with AVX2.
#include <immintrin.h>

#include "preempt/arch/processor.hpp"

namespace tw::preempt::arch {
namespace {

std::uint64_t compare_page_sse2(const std::byte* left, const std::byte* right) {
  const auto* a = reinterpret_cast<const __m128i*>(left);
  const auto* b = reinterpret_cast<const __m128i*>(right);
  std::uint64_t differing = 0;
  for (int chunk = 0; chunk < 64; ++chunk) {
    __m128i equal = _mm_set1_epi8(-1);
    for (int part = 0; part < 4; ++part) {
      equal = _mm_and_si128(equal, _mm_cmpeq_epi8(_mm_loadu_si128(a++), _mm_loadu_si128(b++)));
    }
    differing |= static_cast<std::uint64_t>(_mm_movemask_epi8(equal) != 0xffff) << chunk;
  }
  return differing;
}

[[gnu::target("avx2")]] std::uint64_t compare_page_avx2(const std::byte* left, const std::byte* right) {
  const auto* a = reinterpret_cast<const __m256i*>(left);
  const auto* b = reinterpret_cast<const __m256i*>(right);
  std::uint64_t differing = 0;
#pragma GCC unroll 8
  for (int chunk = 63; chunk >= 0; --chunk, a += 2, b += 2) {
    const __m256i low = _mm256_xor_si256(_mm256_loadu_si256(a), _mm256_loadu_si256(b));
    const __m256i high = _mm256_xor_si256(_mm256_loadu_si256(a + 1), _mm256_loadu_si256(b + 1));
    const __m256i both = _mm256_or_si256(low, high);
    differing = differing >> 1 | static_cast<std::uint64_t>(_mm256_testz_si256(both, both) == 0) << 63;
  }
  return differing;
}

}  // namespace

std::vector<ComparePage> page_comparers() {
  if (__builtin_cpu_supports("avx2")) return {compare_page_avx2, compare_page_sse2};
  return {compare_page_sse2};
}

}  // namespace tw::preempt::arch
