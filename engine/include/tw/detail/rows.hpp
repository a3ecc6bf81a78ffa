// A table's rows, read back as the values that were recorded.
#pragma once

#include <charconv>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

namespace tw::detail {

template <class Column>
using CellValue = std::conditional_t<std::is_arithmetic_v<Column>, Column, std::string>;

template <class... Columns>
using Rows = std::vector<std::tuple<CellValue<Columns>...>>;

/// Removes the first cell from `rows`, which were written under `VerbatimCells`, and returns its text.
std::string take_cell(std::string_view& rows);

template <class Column>
CellValue<Column> take_value(std::string_view& rows) {
  std::string text = take_cell(rows);
  if constexpr (!std::is_arithmetic_v<Column>) {
    return text;
  } else if constexpr (std::is_same_v<Column, bool>) {
    return text == "true";
  } else if constexpr (std::is_same_v<Column, char>) {
    return text.at(0);
  } else {
    Column number{};
    if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) {
      throw std::invalid_argument("the table's cell '" + text + "' does not have its column's type");
    }
    return number;
  }
}

template <class... Columns>
Rows<Columns...> read_rows(std::string_view text) {
  Rows<Columns...> rows;
  // Braces, so that the cells are taken from left to right.
  while (!text.empty()) rows.push_back(std::tuple<CellValue<Columns>...>{take_value<Columns>(text)...});
  return rows;
}

}  // namespace tw::detail
