// Numbers as people and spreadsheets write them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "input/text_file.hpp"

namespace traffic {

/// "12", "012" or "12.0".
std::optional<std::uint64_t> whole_number(std::string_view text);

/// Reads one file's numbers, with a decimal point or comma and with or without grouped thousands. "1,234" and "1.234"
/// can mean either, so every number of the file is shown to `observe` before the first is read.
class NumberReader {
 public:
  /// `delimiter` parts the file's cells, and hints at the decimal mark where no number shows it.
  NumberReader(const TextFile& file, char delimiter) : file_(&file), delimiter_(delimiter) {}

  void observe(std::string_view text);

  /// A finite number. `what` names it in the message that refuses anything else.
  [[nodiscard]] double any(std::string_view text, std::size_t line, std::string_view what) const;
  /// A finite number that is not negative.
  [[nodiscard]] double amount(std::string_view text, std::size_t line, std::string_view what) const;
  /// As `amount`, or infinity.
  [[nodiscard]] double amount_or_infinity(std::string_view text, std::size_t line, std::string_view what) const;

 private:
  /// The decimal mark of a number whose one mark is `mark`, before three digits; zero if there is no telling.
  [[nodiscard]] char settle(char mark) const;

  const TextFile* file_;
  char delimiter_;
  bool saw_point_ = false;
  bool saw_comma_ = false;
};

}  // namespace traffic
