// The text of one CSV cell.
#pragma once

#include <fmt/format.h>

#include <iterator>
#include <string_view>
#include <type_traits>

// The engine's calls take fmt's types, whose layout and names change with its major version.
#ifdef TW_FMT_MAJOR
static_assert(FMT_VERSION / 10000 == TW_FMT_MAJOR, "this is not the version of fmt that TimeWarp was built with");
#endif

namespace tw::detail {

/// Quotes `text` where CSV needs it, and keeps a spreadsheet from taking it for a formula.
void append_text_cell(fmt::memory_buffer& row, std::string_view text);

template <class T>
void append_cell(fmt::memory_buffer& row, const T& value) {
  if constexpr (std::is_same_v<T, char>) {
    append_text_cell(row, {&value, 1});
  } else if constexpr (std::is_arithmetic_v<T>) {
    fmt::format_to(std::back_inserter(row), "{}", value);
  } else {
    static_assert(std::is_convertible_v<const T&, std::string_view>, "a table's column must be a number or text");
    append_text_cell(row, value);
  }
  row.push_back(',');
}

}  // namespace tw::detail
