// libcsv, fed a line at a time so that every record knows its line.
#pragma once

#include <csv.h>

#include <string>
#include <string_view>
#include <vector>

#include "input/text.hpp"

namespace traffic {

class CsvParser {
 public:
  explicit CsvParser(char delimiter) {
    csv_init(&parser_, 0);
    csv_set_delim(&parser_, static_cast<unsigned char>(delimiter));
    csv_set_blk_size(&parser_, 1 << 16);
  }
  CsvParser(const CsvParser&) = delete;
  CsvParser& operator=(const CsvParser&) = delete;
  ~CsvParser() { csv_free(&parser_); }

  /// Takes a line without its end, and tells whether its quotes made sense.
  bool feed(std::string_view line) {
    if (!in_quotes_) cells_.clear();
    // A stray quote within a line is only text, but one that opens a cell must not swallow the rows below it.
    csv_set_opts(&parser_, in_quotes_ ? CSV_STRICT | CSV_REPALL_NL : CSV_REPALL_NL);
    in_quotes_ = true;
    return parse(line) && parse("\n");
  }

  /// Whether the record goes on in the next line.
  [[nodiscard]] bool in_quotes() const { return in_quotes_; }
  [[nodiscard]] const std::vector<std::string>& cells() const { return cells_; }

 private:
  bool parse(std::string_view text) {
    const auto on_cell = [](void* cell, std::size_t size, void* self) {
      static_cast<CsvParser*>(self)->cells_.emplace_back(trimmed({static_cast<const char*>(cell), size}));
    };
    const auto on_record = [](int /*terminator*/, void* self) { static_cast<CsvParser*>(self)->in_quotes_ = false; };
    return csv_parse(&parser_, text.data(), text.size(), on_cell, on_record, this) == text.size();
  }

  csv_parser parser_{};
  std::vector<std::string> cells_;
  bool in_quotes_ = false;
};

}  // namespace traffic
