#include "engine/shared/raw_memory.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tw::engine {
namespace {

using AnyWord [[gnu::may_alias]] = std::uint64_t;
using FourWords [[gnu::may_alias, gnu::vector_size(4 * kWordBytes), gnu::aligned(kWordBytes)]] = std::uint64_t;

/// For each four bits of a mask, four words that are all ones or all zeros.
constexpr auto kSpreadBits = [] {
  std::array<std::uint64_t, 16 * 4> table{};
  for (std::size_t i = 0; i < table.size(); ++i) table[i] = (i / 4 >> i % 4 & 1) != 0 ? UINT64_MAX : 0;
  return table;
}();

}  // namespace

std::uint64_t read_word(Address address) { return *reinterpret_cast<const volatile AnyWord*>(address); }

void read_page(Address page, const PageMask& mask, PageWords& words) {
  const auto* from = reinterpret_cast<const FourWords*>(page);
  const auto* spread = reinterpret_cast<const FourWords*>(kSpreadBits.data());
  auto* to = reinterpret_cast<FourWords*>(words.data());
  for (std::uint64_t bits : mask) {
    for (int i = 0; i < 16; ++i, bits >>= 4) *to++ = *from++ & spread[bits & 15];
  }
}

std::uint64_t hash_page(Address page) { return XXH3_64bits(reinterpret_cast<const void*>(page), kPageBytes); }

}  // namespace tw::engine
