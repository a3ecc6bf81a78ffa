#include "trace.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

namespace datastore {
namespace {

constexpr std::array<std::string_view, 4> kHeadings{"time", "node", "key", "operation"};
constexpr std::string_view kDelimiters = ",;\t|";
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::uint64_t kMostTitleLines = 100;
/// The header is looked for in this much of the file, so that one which is not a trace is refused at once.
constexpr std::size_t kMostTitleBytes = std::size_t{64} << 10;
constexpr std::size_t kAbsent = SIZE_MAX;

bool is_word(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case, {}, [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
}

std::string_view bare(std::string_view cell) {
  while (cell.starts_with(' ') || cell.starts_with('\t')) cell.remove_prefix(1);
  while (cell.ends_with(' ') || cell.ends_with('\t')) cell.remove_suffix(1);
  return cell;
}

/// Calls `use(position, text)` for each cell of the line at `place`, and moves to the next line. Returns false if a
/// quote is left open. No CSV library is used, since they keep the cell in a buffer of their own, which a rollback
/// would not restore.
template <class Use>
bool split_line(std::string_view text, char delimiter, Trace::Place& place, Use use) {
  std::size_t at = place.offset;
  std::size_t position = 0;
  bool in_quotes = false;
  for (std::size_t start = at;; ++at) {
    const char c = at < text.size() ? text[at] : '\n';
    const bool ends_line = c == '\n' || c == '\r';
    // Within a cell that does not begin with one, a quote is only text.
    if (c == '"' && bare(text.substr(start, at + 1 - start)).starts_with('"')) in_quotes = !in_quotes;
    if (!ends_line && (c != delimiter || in_quotes)) continue;
    const std::string_view cell = bare(text.substr(start, at - start));
    const bool quoted = cell.size() >= 2 && cell.starts_with('"') && cell.ends_with('"');
    use(position++, quoted ? bare(cell.substr(1, cell.size() - 2)) : cell);
    start = at + 1;
    if (ends_line) break;
  }
  place = {std::min(at + (text.substr(at).starts_with("\r\n") ? 2 : 1), text.size()), place.line + 1};
  return !in_quotes;
}

template <class Number>
std::optional<Number> number_in(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional{number} : std::nullopt;
}

/// A data frame writes 12 as 12.0.
std::optional<std::uint64_t> whole_number_in(std::string_view text) {
  return number_in<std::uint64_t>(text.ends_with(".0") ? text.substr(0, text.size() - 2) : text);
}

/// Where semicolons part the cells, a comma may be the decimal mark.
std::optional<double> time_in(std::string_view text, char delimiter) {
  if (delimiter != ';' || text.find(',') == std::string_view::npos) return number_in<double>(text);
  std::string with_point{text};
  std::ranges::replace(with_point, ',', '.');
  return number_in<double>(with_point);
}

/// For a message: short, and with nothing that a terminal would obey.
std::string shown(std::string_view cell) {
  constexpr std::size_t kMostShown = 40;
  std::string text{cell.substr(0, kMostShown)};
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return fmt::format("'{}{}'", text, cell.size() > kMostShown ? "..." : "");
}

}  // namespace

Trace::Trace(std::string name, std::string_view text, tw::LpId nodes, Key partition_size)
    : name_(std::move(name)), text_(text), nodes_(nodes), partition_size_(partition_size) {
  const std::string_view top = text.substr(0, kMostTitleBytes);
  if (top.find('\0') != std::string_view::npos) {
    refuse(1, "this is not plain text; unpack an archive, and save UTF-16 or a workbook as CSV in UTF-8");
  }
  Place line{text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0, 1};
  for (; line.offset < top.size() && line.line <= kMostTitleLines; line = start_) {
    for (const char delimiter : kDelimiters) {
      start_ = line;
      if (!take_header(start_, delimiter)) continue;
      Place first = start_;
      const std::optional<Row> row = read_row(first);
      if (!row) refuse(line.line, "no row follows the header");
      first_time_ = row->time;
      return;
    }
  }
  refuse(1, "there is no header with the columns time, node, key and operation");
}

bool Trace::take_header(Place& place, char delimiter) {
  const std::uint64_t line = place.line;
  delimiter_ = delimiter;
  positions_.fill(kAbsent);
  std::string_view repeated;
  split_line(text_.substr(0, 2 * kMostTitleBytes), delimiter, place, [&](std::size_t position, std::string_view cell) {
    width_ = position + 1;
    for (std::size_t column = 0; column < kColumns; ++column) {
      if (is_word(cell, kHeadings[column]) && std::exchange(positions_[column], position) != kAbsent) repeated = cell;
    }
  });
  if (std::ranges::count(positions_, kAbsent) != 0) return false;
  if (!repeated.empty()) refuse(line, fmt::format("the header has the column {} twice", repeated));
  return true;
}

std::optional<Trace::Row> Trace::read_row(Place& place) const {
  while (place.offset < text_.size()) {
    const std::uint64_t line = place.line;
    std::array<std::string_view, kColumns> cells;
    std::size_t filled_width = 0;
    const bool closed = split_line(text_, delimiter_, place, [&](std::size_t position, std::string_view cell) {
      if (!cell.empty()) filled_width = position + 1;
      for (std::size_t column = 0; column < kColumns; ++column) {
        if (positions_[column] == position) cells[column] = cell;
      }
    });
    if (!closed) refuse(line, "a quote opens here and is not closed on this line");
    if (filled_width > width_)
      refuse(line, fmt::format("the row has {} cells and the header {}", filled_width, width_));
    if (filled_width != 0) return parse(cells, line);
  }
  return std::nullopt;
}

Trace::Row Trace::parse(const std::array<std::string_view, kColumns>& cells, std::uint64_t line) const {
  const auto refuse_cell = [&](Column column, std::string_view wanted) {
    refuse(line, fmt::format("{} must be {}, not {}", kHeadings[column], wanted, shown(cells[column])));
  };
  const std::optional<double> time = time_in(cells[kTime], delimiter_);
  if (!time || !std::isfinite(*time - first_time_)) refuse_cell(kTime, "a number of seconds, such as 12.5");
  const std::optional<std::uint64_t> home = whole_number_in(cells[kNode]);
  if (!home || *home >= nodes_) refuse_cell(kNode, fmt::format("a whole number below {} (--nodes)", nodes_));
  const std::uint64_t keys = std::uint64_t{nodes_} * partition_size_;
  const std::optional<std::uint64_t> key = whole_number_in(cells[kKey]);
  if (!key || *key >= keys) {
    refuse_cell(kKey, fmt::format("a whole number below {} (--nodes times --partition-size)", keys));
  }
  const auto is_one_of = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return is_word(cells[kOperation], word); });
  };
  const bool reads = is_one_of({"read", "r", "get"});
  if (!reads && !is_one_of({"write", "w", "set", "put"})) refuse_cell(kOperation, "read or write");
  const Access access{static_cast<tw::LpId>(*key / partition_size_), static_cast<Key>(*key % partition_size_), !reads};
  return {line, *time, static_cast<tw::LpId>(*home), access};
}

std::optional<Trace::Arrival> Trace::read(Place& place) const {
  const std::optional<Row> first = read_row(place);
  if (!first) return std::nullopt;
  Arrival arrival{first->time - first_time_, first->home, {{first->access}}};
  std::vector<Access>& accesses = arrival.transaction.accesses;
  Place ahead = place;
  for (; const std::optional<Row> row = read_row(ahead); place = ahead) {
    if (row->time < first->time) {
      refuse(row->line, fmt::format("time {} comes after {}; sort the rows by time", row->time, first->time));
    }
    if (row->time != first->time || row->home != first->home) break;
    // A transaction locks a key once, so it takes the stronger lock from the start.
    const auto earlier =
        std::ranges::find_if(accesses, [&](const Access& each) { return each.has_item_of(row->access); });
    if (earlier != accesses.end()) {
      earlier->writes = earlier->writes || row->access.writes;
    } else if (accesses.size() < kMostAccesses) {
      accesses.push_back(row->access);
    } else {
      refuse(row->line, fmt::format("the rows of one time and node, which form a transaction, have more than {} keys",
                                    kMostAccesses));
    }
  }
  return arrival;
}

void Trace::refuse(std::uint64_t line, std::string_view cause) const {
  throw tw::InputError(fmt::format("{}:{}: {}", name_, line, cause));
}

}  // namespace datastore
