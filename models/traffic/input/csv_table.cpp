#include "input/csv_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "input/csv_parser.hpp"
#include "input/text.hpp"

namespace traffic {
namespace {

constexpr std::string_view kDelimiters = ",;\t|";
constexpr std::size_t kAbsent = SIZE_MAX;
constexpr std::size_t kMaxTitleLines = 100;
constexpr std::size_t kShapefileNameLength = 10;

using Cells = std::span<const std::string>;

bool is_blank(Cells cells) { return std::ranges::all_of(cells, &std::string::empty); }

std::vector<std::string> cells_of(std::string_view line, char delimiter) {
  CsvParser parser{delimiter};
  parser.feed(line);
  return parser.cells();
}

std::string bare_heading(std::string_view heading) { return keyword(heading.substr(0, heading.find_first_of("(["))); }

/// The bare headings that mean `column`, the best first.
std::vector<std::string> spellings_of(const CsvColumn& column) {
  std::vector<std::string_view> names;
  split(column.names, " ", names);
  std::vector<std::string> spellings;
  for (const std::size_t length : {std::string_view::npos, kShapefileNameLength}) {
    for (const std::string_view name : names) spellings.push_back(keyword(name.substr(0, length)));
  }
  return spellings;
}

std::size_t position_of(Cells spellings, Cells bare_headings) {
  for (const std::string& spelling : spellings) {
    const auto found = std::ranges::find(bare_headings, spelling);
    if (found != bare_headings.end()) return static_cast<std::size_t>(found - bare_headings.begin());
  }
  return kAbsent;
}

bool means_no_value(std::string_view cell) {
  return !cell.empty() && !is_digit(cell[0]) && is_one_of(lowercase(cell), {"null", "na", "n/a", "nan", "none"});
}

/// Exports from OpenStreetMap have "['2', '3']" for a link along which the value changes.
std::string_view first_if_list(std::string_view cell) {
  return cell.starts_with("['") ? cell.substr(2, cell.find('\'', 2) - 2) : cell;
}

std::string_view without_unit(std::string_view cell) {
  const std::size_t end = cell.find_last_of("0123456789");
  const std::string_view rest = trimmed(cell.substr(end + 1));
  return end != std::string_view::npos && !rest.empty() && (is_letter(rest[0]) || rest == "%") ? cell.substr(0, end + 1)
                                                                                               : cell;
}

}  // namespace

CsvTable::CsvTable(const TextFile& file, std::span<const CsvColumn> columns, std::size_t max_rows, Header header)
    : file_(file), columns_(columns), numbers_(file, ',') {
  const Lines start = find_header(header);
  numbers_ = NumberReader{file, delimiter_};
  read_rows(start, max_rows);
}

// The header is the line that names the most columns, since a title may hold one such name too.
Lines CsvTable::find_header(Header header) {
  Lines best{file_};
  std::ptrdiff_t fewest_absent = std::ssize(columns_);
  positions_.assign(columns_.size(), kAbsent);
  std::vector<std::vector<std::string>> spellings;
  for (const CsvColumn& column : columns_) spellings.push_back(spellings_of(column));
  for (Lines line{file_}; line.next() && line.number() <= kMaxTitleLines;) {
    for (const char delimiter : kDelimiters) {
      std::vector<std::string> cells = cells_of(line.text(), delimiter);
      std::vector<std::string> bare(cells.size());
      std::ranges::transform(cells, bare.begin(), bare_heading);
      std::vector<std::size_t> positions;
      for (const Cells column : spellings) positions.push_back(position_of(column, bare));
      const std::ptrdiff_t absent = std::ranges::count(positions, kAbsent);
      if (absent >= fewest_absent) continue;
      fewest_absent = absent;
      best = line;
      delimiter_ = delimiter;
      headings_ = std::move(cells);
      positions_ = std::move(positions);
    }
  }
  header_line_ = best.number();
  if (trimmed(file_.text(), " \t\n").empty()) file_.fail(1, "the file is empty");
  if (header_line_ == 0 && header == Header::optional && find_no_header()) return best;
  if (header_line_ == 0) file_.fail(1, fmt::format("there is no header with a column such as {}", columns_[0].name()));
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    const std::string_view name = columns_[column].name();
    if (positions_[column] == kAbsent) {
      if (columns_[column].need == CsvColumn::optional) continue;
      file_.fail(header_line_, fmt::format("the header has no column {}", name));
    }
    if (std::ranges::count(headings_, keyword(heading(column)), keyword) > 1) {
      file_.fail(header_line_, fmt::format("the header has the column {} twice", name));
    }
  }
  return best;
}

bool CsvTable::find_no_header() {
  Lines line{file_};
  while (line.next() && trimmed(line.text(), " \t,;").empty()) {
  }
  const auto width = std::ranges::count(columns_, CsvColumn::required, &CsvColumn::need);
  for (const char delimiter : std::string_view{";\t|,"}) {
    const std::vector<std::string> cells = cells_of(line.text(), delimiter);
    if (std::ssize(cells) != width) continue;
    const std::string& number = cells.back().empty() ? cells.front() : cells.back();
    if (number.empty() || !is_digit(number[0])) continue;
    delimiter_ = delimiter;
    headings_.assign(cells.size(), "");
    for (std::size_t column = 0; column < cells.size(); ++column) positions_[column] = column;
    return true;
  }
  return false;
}

void CsvTable::read_rows(Lines line, std::size_t max_rows) {
  CsvParser parser{delimiter_};
  std::size_t record_line = 0;
  std::size_t first_width = 0;
  while (line.next()) {
    if (!parser.in_quotes()) record_line = line.number();
    if (!parser.feed(line.text())) break;
    const Cells cells = parser.cells();
    if (parser.in_quotes() || is_blank(cells)) continue;
    if (first_width == 0) first_width = cells.size();
    // Empty cells past the header's end are harmless only if every row has them.
    const bool too_wide =
        cells.size() > headings_.size() && (cells.size() != first_width || !is_blank(cells.subspan(headings_.size())));
    const bool cut_short = line.unterminated() && cells.size() < std::min(first_width, headings_.size());
    if (too_wide || cut_short) {
      file_.fail(record_line,
                 fmt::format("the row has {} cells and the header {}; {}", cells.size(), headings_.size(),
                             too_wide ? "quote a cell that holds the delimiter" : "the file is cut short"));
    }
    if (size() == max_rows) file_.fail(record_line, fmt::format("more than the limit of {} rows", max_rows));
    keep(cells, record_line);
  }
  if (parser.in_quotes()) file_.fail(record_line, "a quote opens here and is not closed");
}

void CsvTable::keep(Cells cells, std::size_t line) {
  const auto cell = [&](std::size_t column) {
    return positions_[column] < cells.size() ? std::string_view{cells[positions_[column]]} : std::string_view{};
  };
  if (is_one_of(lowercase(cells[0]), {"total", "totals", "sum", "grand total"})) {
    if (std::ranges::count(columns_, CsvColumn::required, &CsvColumn::need) == 0) return;
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      if (columns_[column].need == CsvColumn::required && cell(column).empty()) return;
    }
  }
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    std::string_view text = cell(column);
    if (columns_[column].kind == CsvColumn::number) {
      text = means_no_value(text) ? "" : first_if_list(text);
      numbers_.observe(without_unit(text));
    }
    cells_ += text;
    starts_.push_back(cells_.size());
  }
  lines_.push_back(line);
}

std::string_view CsvTable::heading(std::size_t column) const {
  return positions_[column] == kAbsent ? std::string_view{} : headings_[positions_[column]];
}

std::string_view CsvTable::unit(std::size_t column) const {
  const std::size_t bracket = heading(column).find_first_of("([");
  return bracket == std::string_view::npos ? "" : trimmed(heading(column).substr(bracket), "()[] ");
}

std::string_view CsvTable::unread_heading() const {
  for (std::size_t at = 0; at < headings_.size(); ++at) {
    if (!headings_[at].empty() && std::ranges::find(positions_, at) == positions_.end()) return headings_[at];
  }
  return {};
}

std::string_view CsvTable::Row::text(std::size_t column) const {
  const std::size_t cell = index_ * table_.columns_.size() + column;
  return std::string_view{table_.cells_}.substr(table_.starts_[cell], table_.starts_[cell + 1] - table_.starts_[cell]);
}

std::string_view CsvTable::Row::id(std::size_t column) const {
  if (!has(column)) fail(fmt::format("{} is missing", table_.columns_[column].name()));
  return text(column);
}

double CsvTable::Row::number(std::size_t column) const {
  return table_.numbers_.any(text(column), line(), table_.columns_[column].name());
}

double CsvTable::Row::amount(std::size_t column) const {
  return table_.numbers_.amount(text(column), line(), table_.columns_[column].name());
}

CsvTable::Row::Measure CsvTable::Row::measure(std::size_t column) const {
  const std::string_view digits = without_unit(text(column));
  return {table_.numbers_.amount(digits, line(), table_.columns_[column].name()),
          trimmed(text(column).substr(digits.size()))};
}

double CsvTable::Row::amount_or_infinity(std::size_t column) const {
  return table_.numbers_.amount_or_infinity(text(column), line(), table_.columns_[column].name());
}

}  // namespace traffic
