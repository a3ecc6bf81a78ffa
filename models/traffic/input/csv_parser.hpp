// Splits lines of CSV into cells. It is fed a line at a time, so that every record knows its line.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "input/text.hpp"

namespace traffic {

/// No CSV library is packaged by both Debian and conda-forge, and the model must build with either.
class CsvParser {
 public:
  explicit CsvParser(char delimiter) : delimiter_(delimiter) {}

  /// Takes a line without its end, and tells whether its quotes made sense.
  bool feed(std::string_view line) {
    // A stray quote within a line is only text, but one that opens a cell must not swallow the rows below it.
    const bool strict = in_quotes_;
    if (!in_quotes_) cells_.clear();
    for (std::size_t at = 0; at <= line.size();) {
      if (const std::size_t first = skip_blanks(line, at); !in_quotes_ && line.substr(first).starts_with('"')) {
        in_quotes_ = true;
        at = first + 1;
      }
      const std::size_t end = std::min(line.find(in_quotes_ ? '"' : delimiter_, at), line.size());
      const std::string_view text = line.substr(at, end - at);
      cell_ += text;
      at = end + 1;
      if (!in_quotes_) {
        if (strict && text.find('"') != std::string_view::npos) return refuse();
        end_cell();
      } else if (end == line.size()) {
        cell_ += '\n';
      } else if (const std::size_t next = skip_blanks(line, at); next == line.size() || line[next] == delimiter_) {
        at = next + 1;
        end_cell();
      } else if (line[at] == '"') {
        cell_ += line[at++];
      } else if (strict) {
        return refuse();
      } else {
        cell_ += '"';
      }
    }
    return true;
  }

  /// Whether the record goes on in the next line.
  [[nodiscard]] bool in_quotes() const { return in_quotes_; }
  [[nodiscard]] const std::vector<std::string>& cells() const { return cells_; }

 private:
  [[nodiscard]] std::size_t skip_blanks(std::string_view line, std::size_t at) const {
    return std::min(line.find_first_not_of(delimiter_ == '\t' ? " " : " \t", at), line.size());
  }

  /// The record never ends.
  bool refuse() {
    in_quotes_ = true;
    return false;
  }

  void end_cell() {
    cells_.emplace_back(trimmed(cell_));
    cell_.clear();
    in_quotes_ = false;
  }

  char delimiter_;
  std::vector<std::string> cells_;
  std::string cell_;
  bool in_quotes_ = false;
};

}  // namespace traffic
