// Compares pages with NEON, which every AArch64 processor has.
#include <arm_neon.h>

#include "preempt/arch/processor.hpp"

namespace tw::preempt::arch {
namespace {

std::uint64_t compare_page_neon(const std::byte* left, const std::byte* right) {
  const auto* a = reinterpret_cast<const std::uint8_t*>(left);
  const auto* b = reinterpret_cast<const std::uint8_t*>(right);
  std::uint64_t differing = 0;
#pragma GCC unroll 8
  for (int chunk = 0; chunk < 64; ++chunk, a += 64, b += 64) {
    const auto difference = [&](int offset) { return veorq_u8(vld1q_u8(a + offset), vld1q_u8(b + offset)); };
    const uint8x16_t all = vorrq_u8(vorrq_u8(difference(0), difference(16)), vorrq_u8(difference(32), difference(48)));
    differing |= static_cast<std::uint64_t>(vmaxvq_u32(vreinterpretq_u32_u8(all)) != 0) << chunk;
  }
  return differing;
}

}  // namespace

std::vector<ComparePage> page_comparers() { return {compare_page_neon}; }

}  // namespace tw::preempt::arch
