#include "input/numbers.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <limits>
#include <string>

#include "input/text.hpp"

namespace traffic {
namespace {

constexpr char kNoMark = 0;
constexpr char kEither = '?';

char other(char mark) { return mark == '.' ? ',' : '.'; }

std::string_view unsigned_part(std::string_view text) {
  return text.starts_with('-') || text.starts_with('+') ? text.substr(1) : text;
}

/// The decimal mark that a number shows by itself.
char own_mark(std::string_view text) {
  text = unsigned_part(text);
  const std::size_t last = text.find_last_of(".,");
  if (last == std::string_view::npos) return kNoMark;
  const char mark = text[last];
  if (text.find(mark) != last) return other(mark);
  const bool like_thousands = last <= 3 && all_digits(text.substr(0, last)) && text[0] != '0' &&
                              text.size() == last + 4 && all_digits(text.substr(last + 1));
  return like_thousands ? kEither : mark;
}

std::optional<double> parse(std::string_view text, char decimal_mark) {
  std::string plain = text.starts_with('-') ? "-" : "";
  text = unsigned_part(text);
  if (text.empty() || !(is_digit(text[0]) || text[0] == decimal_mark)) return std::nullopt;
  bool whole_part = true;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == other(decimal_mark) || c == ' ' || c == '\'') {
      const std::size_t group_end = std::min(text.find_first_not_of("0123456789", at + 1), text.size());
      if (!whole_part || group_end != at + 4) return std::nullopt;
    } else {
      whole_part = whole_part && is_digit(c);
      plain.push_back(c == decimal_mark ? '.' : c);
    }
  }
  double value = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  if (error != std::errc{} || end != plain.data() + plain.size()) return std::nullopt;
  return value + 0.0;  // No negative zero.
}

}  // namespace

std::optional<std::uint64_t> whole_number(std::string_view text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const std::string_view rest{end, text.data() + text.size()};
  if (error != std::errc{} || !is_one_of(rest, {"", ".0", ",0", ".00", ",00"})) return std::nullopt;
  return value;
}

void NumberReader::observe(std::string_view text) {
  const char mark = own_mark(text);
  if (mark == '.' && !saw_point_) saw_point_ = parse(text, mark).has_value();
  if (mark == ',' && !saw_comma_) saw_comma_ = parse(text, mark).has_value();
}

char NumberReader::settle(char mark) const {
  if (saw_point_ != saw_comma_) return saw_point_ ? '.' : ',';
  if (saw_point_) return kNoMark;
  if (delimiter_ == ',') return '.';
  return mark == (delimiter_ == ';' ? ',' : '.') ? mark : kNoMark;
}

double NumberReader::any(std::string_view text, std::size_t line, std::string_view what) const {
  if (text.empty()) file_->fail(line, fmt::format("{} is missing", what));
  char mark = own_mark(text);
  if (mark == kEither) {
    mark = settle(text[text.size() - 4]);
    if (mark == kNoMark) {
      file_->fail(line, fmt::format("{} {} may have decimals or grouped thousands; add a last 0 to decimals, or "
                                    "save the file without grouping",
                                    what, shown(text)));
    }
  }
  const std::optional<double> value = parse(text, mark == kNoMark ? '.' : mark);
  if (!value) file_->fail(line, fmt::format("{} {} is not a finite number", what, shown(text)));
  return *value;
}

double NumberReader::amount(std::string_view text, std::size_t line, std::string_view what) const {
  const double value = any(text, line, what);
  if (value < 0) file_->fail(line, fmt::format("{} {} is negative", what, shown(text)));
  return value;
}

double NumberReader::amount_or_infinity(std::string_view text, std::size_t line, std::string_view what) const {
  if (is_one_of(lowercase(text), {"inf", "+inf", "infinity", "1.#inf"})) return std::numeric_limits<double>::infinity();
  return amount(text, line, what);
}

}  // namespace traffic
