// A copy of all that a stream remembers between two writes.
#pragma once

#include <array>
#include <cstdint>
#include <ios>
#include <locale>
#include <variant>
#include <vector>

namespace tw::engine {

using Stream = std::variant<std::ios*, std::wios*>;

struct StreamState {
  /// Indexes `numbers`.
  enum Field : std::uint8_t { kFlags, kWidth, kPrecision, kFill, kErrorBits, kExceptions, kFields };
  using Numbers = std::array<std::int64_t, kFields>;

  explicit StreamState(Stream its_stream);

  static Numbers numbers_of(Stream stream);
  /// Whether the stream has this locale, this buffer and this tied stream.
  [[nodiscard]] bool objects_are_current() const;
  [[nodiscard]] bool is_current() const { return numbers == numbers_of(stream) && objects_are_current(); }
  /// Gives the stream this state.
  void restore() const;

  Stream stream;
  Numbers numbers;
  std::locale locale;
  void* buffer = nullptr;
  void* tie = nullptr;
};

/// Of `std::cout`, `cerr`, `clog` and their wide twins.
class StandardStreamStates {
 public:
  StandardStreamStates();
  /// Writes only to those that have changed.
  void restore() const;

 private:
  std::vector<StreamState> states_;
};

}  // namespace tw::engine
