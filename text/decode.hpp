// Turns the bytes of a user's file into text. The engine's config reader and the shipped models' readers share it.
#pragma once

#include <string>

namespace tw::text {

/// What to make of a file that is not UTF-8, UTF-16 or UTF-32.
enum class OtherBytes {
  keep,          ///< Leave them as they are: a path must reach the system unchanged.
  windows_1252,  ///< Read them as Windows and its spreadsheets save them.
};

struct Decoded {
  /// UTF-8 without a byte-order mark, with "\n" for every line end. After an error, the text before it.
  std::string text;
  /// Empty, or a phrase such as "not valid UTF-16LE".
  std::string error;
};

Decoded decode(std::string bytes, OtherBytes other);

}  // namespace tw::text
