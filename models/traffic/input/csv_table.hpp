// The wanted columns of a CSV file, found by name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "input/numbers.hpp"
#include "input/text_file.hpp"

namespace traffic {

struct CsvColumn {
  enum Kind : std::uint8_t { text, number };
  enum Need : std::uint8_t { optional, required };

  /// Separated by spaces, the usual one first. Case, punctuation and a cut to ten letters do not matter.
  std::string_view names;
  Kind kind = text;
  Need need = optional;

  [[nodiscard]] std::string_view name() const { return names.substr(0, names.find(' ')); }
};

/// Finds the delimiter, and the header below any title. Blank rows and a row of totals are left out.
class CsvTable {
 public:
  enum class Header : std::uint8_t { required, optional };

  /// A file without a header must hold exactly the required `columns`, which come first, in order. `file` and `columns`
  /// must outlive the table.
  CsvTable(const TextFile& file, std::span<const CsvColumn> columns, std::size_t max_rows,
           Header header = Header::required);

  class Row {
   public:
    Row(const CsvTable& table, std::size_t index) : table_(table), index_(index) {}

    /// Empty where the file lacks the column, or has "NULL" or the like for a number.
    [[nodiscard]] std::string_view text(std::size_t column) const;
    [[nodiscard]] bool has(std::size_t column) const { return !text(column).empty(); }
    /// These refuse an empty cell.
    [[nodiscard]] std::string_view id(std::size_t column) const;
    [[nodiscard]] double number(std::size_t column) const;
    [[nodiscard]] double amount(std::size_t column) const;
    [[nodiscard]] double amount_or_infinity(std::size_t column) const;

    /// An amount that may have a unit after it, as in "25 mph" or "25%".
    struct Measure {
      double amount;
      std::string_view unit;
    };
    [[nodiscard]] Measure measure(std::size_t column) const;

    [[nodiscard]] std::size_t line() const { return table_.lines_[index_]; }
    [[noreturn]] void fail(std::string_view cause) const { table_.file_.fail(line(), cause); }

   private:
    const CsvTable& table_;
    std::size_t index_;
  };

  [[nodiscard]] std::size_t size() const { return lines_.size(); }
  [[nodiscard]] Row operator[](std::size_t index) const { return {*this, index}; }
  /// The column's heading as the file spells it; empty if it has none.
  [[nodiscard]] std::string_view heading(std::size_t column) const;
  /// The "km" of the heading "length (km)".
  [[nodiscard]] std::string_view unit(std::size_t column) const;
  /// The first heading that is of no wanted column; empty if there is none.
  [[nodiscard]] std::string_view unread_heading() const;
  [[nodiscard]] std::size_t header_line() const { return header_line_; }

 private:
  Lines find_header(Header header);
  bool find_no_header();
  void read_rows(Lines line, std::size_t max_rows);
  void keep(std::span<const std::string> cells, std::size_t line);

  const TextFile& file_;
  std::span<const CsvColumn> columns_;
  char delimiter_ = ',';
  NumberReader numbers_;
  std::size_t header_line_ = 0;
  std::vector<std::string> headings_;
  /// Where each wanted column is in a row.
  std::vector<std::size_t> positions_;
  /// The kept cells end to end, and where each starts.
  std::string cells_;
  std::vector<std::size_t> starts_{0};
  std::vector<std::size_t> lines_;
};

}  // namespace traffic
