#include "engine/output/cells.hpp"

#include <algorithm>
#include <charconv>
#include <tw/detail/cells.hpp>
#include <tw/detail/rows.hpp>

namespace tw::detail {
namespace {

bool is_signed_number(std::string_view text) {
  if (!text.starts_with('-') && !text.starts_with('+')) return false;
  text.remove_prefix(1);
  if (text.find_first_of("0123456789.") != 0) return false;
  double value = 0;
  return std::from_chars(text.begin(), text.end(), value).ptr == text.end();
}

bool looks_like_formula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  // A spreadsheet may trim the cell first.
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && text.find_first_of("=+-@", first) == first &&
         !is_signed_number(text.substr(first));
}

}  // namespace

void append_text_cell(fmt::memory_buffer& row, std::string_view text) {
  // An empty first cell is quoted because it may be the only one, and readers skip blank lines.
  const bool quoted = text.find_first_of(",;\"\t\r\n") != std::string_view::npos || (text.empty() && row.size() == 0);
  if (quoted) row.push_back('"');
  if (!engine::VerbatimCells::active() && looks_like_formula(text)) row.push_back('\'');
  for (const char letter : text) {
    if (letter == '"') row.push_back('"');
    row.push_back(letter);
  }
  if (quoted) row.push_back('"');
}

std::string take_cell(std::string_view& rows) {
  std::string text;
  std::size_t at = 0;
  for (bool quoted = false; at < rows.size() && (quoted || (rows[at] != ',' && rows[at] != '\n')); ++at) {
    if (rows[at] == '"') quoted = !quoted;
    // A doubled quote closes and opens again, and only the first letter of a cell opens for the first time.
    if (rows[at] != '"' || (quoted && at != 0)) text += rows[at];
  }
  rows.remove_prefix(std::min(at + 1, rows.size()));
  return text;
}

}  // namespace tw::detail
