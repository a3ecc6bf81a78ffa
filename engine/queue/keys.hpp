// Bounds of the event order, and the digest of a committed event.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <tw/detail/event.hpp>

namespace tw::engine {

using detail::Effect;
using detail::Event;
using detail::Key;
using detail::Kind;

inline constexpr Time kNever = std::numeric_limits<Time>::infinity();
inline constexpr Key kFirstKey{0, 0, 0, 0};
inline constexpr Key kLastKey{kNever, UINT32_MAX, UINT32_MAX, UINT64_MAX};

/// The least key above an event's.
constexpr Key just_after(Key key) {
  ++key.serial_and_kind;
  return key;
}

constexpr void lower(Key& bound, const Key& key) {
  if (key < bound) bound = key;
}

/// One event's term of the digest. A seed must give the same digest in every release, so this never changes.
constexpr std::uint64_t digest_of(const Key& key, LpId destination) {
  const auto fold = [](std::uint64_t a, std::uint64_t b) {
    const __uint128_t product = __uint128_t{a} * b;
    return static_cast<std::uint64_t>(product >> 64) ^ static_cast<std::uint64_t>(product);
  };
  // The top bit of each constant is set, and none of the four words can equal its constant, so no factor is zero.
  const std::uint64_t when =
      fold(std::bit_cast<std::uint64_t>(key.time) ^ 0x9e3779b97f4a7c15, std::uint64_t{key.depth} ^ 0xbf58476d1ce4e5b9);
  const std::uint64_t what = fold(key.serial() ^ 0x94d049bb133111eb, std::uint64_t{key.sender} ^ 0xd6e8feb86659fd93);
  return fold(when + destination, what | 1) + what;
}

}  // namespace tw::engine
