// Seeded damage to bytes.
#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "tests/simulated/machine/dice.hpp"

namespace tw::simulated {

/// Numbers at the edges of lengths, counts and doubles.
inline std::uint64_t awkward_number(Dice& dice) {
  return dice.one_of<std::uint64_t>({0, 1, dice.below(300), UINT32_MAX, std::uint64_t{1} << dice.below(64), UINT64_MAX,
                                     UINT64_MAX - dice.below(64), 0x7ff0000000000000, 0x7ff8000000000000, dice.bits()});
}

inline void damage(Dice& dice, std::vector<std::byte>& bytes) {
  for (int blows = dice.one_of({1, 1, 2, 6}); blows != 0 && !bytes.empty(); --blows) {
    // Headers come first, so the start is hit more often.
    const std::size_t at = dice.below(dice.chance(0.5) ? std::min<std::size_t>(bytes.size(), 200) : bytes.size());
    const auto place = bytes.begin() + static_cast<std::ptrdiff_t>(at);
    const std::uint64_t number = awkward_number(dice);
    const std::size_t width = std::min(dice.one_of<std::size_t>({1, 4, 8, 8}), bytes.size() - at);
    switch (dice.below(8)) {
      case 0:
        bytes.resize(at);
        break;
      case 1:
        bytes.erase(place, place + static_cast<std::ptrdiff_t>(width));
        break;
      case 2:
        bytes.insert(place, width, static_cast<std::byte>(number));
        break;
      case 3:
        *place ^= std::byte{1} << dice.below(8);
        break;
      default:
        std::memcpy(&bytes[dice.chance(0.7) ? at / 4 * 4 : at], &number, width);
    }
  }
}

}  // namespace tw::simulated
