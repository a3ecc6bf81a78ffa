// The C++ library's output streams. The engine never names `std::cout` or the others in its code, so that a program
// imports them only if its model uses them.
#pragma once

#include <array>
#include <ostream>

namespace tw::engine {

/// The symbols of `cout`, `cerr` and `clog`, and of their wide twins.
inline constexpr std::array<const char*, 3> kNarrowStreamSymbols{"_ZSt4cout", "_ZSt4cerr", "_ZSt4clog"};
inline constexpr std::array<const char*, 3> kWideStreamSymbols{"_ZSt5wcout", "_ZSt5wcerr", "_ZSt5wclog"};

struct StandardStreams {
  /// In the order of the symbols, so the first of each is standard output.
  std::array<std::ostream*, 3> narrow;
  std::array<std::wostream*, 3> wide;
};

/// It may be called before `main`.
const StandardStreams& standard_streams();

}  // namespace tw::engine
