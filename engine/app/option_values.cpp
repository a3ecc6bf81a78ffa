#include "engine/app/option_values.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <tw/types.hpp>

namespace tw::engine {
namespace {

using detail::OptionSpec;
using detail::Value;
using detail::ValueKind;

/// Text copied from a web page has these where it seems to have spaces.
constexpr std::string_view kNoBreakSpace = "\xc2\xa0";

[[noreturn]] void refuse(std::string_view label, std::string_view wanted, std::string_view word) {
  throw InputError(fmt::format("{} must be {}, not '{}'", label, wanted, word));
}

std::string number_text(long double number) {
  const bool whole = std::trunc(number) == number && std::fabs(number) < 0x1p64L;
  return whole ? fmt::format("{:.0f}", number) : fmt::format("{}", static_cast<double>(number));
}

/// Whatever the locale. Empty unless all of `text` is one number; NaN if it is one that `Number` cannot hold.
template <class Number>
std::optional<long double> read_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc::invalid_argument || end != text.end() || std::isnan(number)) return std::nullopt;
  return error == std::errc{} ? number : std::numeric_limits<long double>::quiet_NaN();
}

bool is_float(const OptionSpec& option) { return option.highest == std::numeric_limits<float>::max(); }

bool within_limits(const OptionSpec& option, const Value& value) {
  if (!option.choices.empty()) return std::ranges::find(option.choices, value.text) != option.choices.end();
  // The float nearest to 0.1 is above the double nearest to it, and must still pass `between(0, 0.1)`.
  const auto rounded = [&](long double limit) { return is_float(option) ? static_cast<float>(limit) : limit; };
  return (!option.positive || value.number > 0) && (!option.minimum || value.number >= rounded(*option.minimum)) &&
         (!option.maximum || value.number <= rounded(*option.maximum));
}

bool parse_boolean(std::string_view word, std::string_view label) {
  const std::string lower = lower_case(word);
  if (lower == "true" || lower == "on" || lower == "yes" || lower == "1") return true;
  if (lower == "false" || lower == "off" || lower == "no" || lower == "0") return false;
  refuse(label, "true or false", word);
}

long double parse_integer(const OptionSpec& option, std::string_view word, std::string_view label) {
  // 1e6 is a whole number, but 1.000 may be a thousand.
  const bool ambiguous = word.find('.') != std::string_view::npos && word.find_first_of("eE") == std::string_view::npos;
  const auto number = read_number<long double>(word);
  if (!number || ambiguous || std::trunc(*number) != *number) refuse(label, "a whole number", word);
  // The option's own limits say more than its type's, so they are named first.
  if (!within_limits(option, {*number, {}})) refuse(label, limits_text(option), word);
  if (*number < option.lowest) refuse(label, "at least " + number_text(option.lowest), word);
  if (*number > option.highest) refuse(label, "at most " + number_text(option.highest), word);
  return *number;
}

long double parse_real(const OptionSpec& option, std::string_view word, std::string_view label) {
  const auto number = is_float(option) ? read_number<float>(word) : read_number<double>(word);
  if (!number) refuse(label, "a number", word);
  if (std::isnan(*number)) refuse(label, is_float(option) ? "within a float's range" : "within a double's range", word);
  return *number;
}

Value parse_value(const OptionSpec& option, std::string_view word, std::string_view label) {
  Value value;
  if (option.kind == ValueKind::boolean) {
    value.number = parse_boolean(trim(word), label) ? 1 : 0;
  } else if (option.kind == ValueKind::integer) {
    value.number = parse_integer(option, trim(word), label);
  } else if (option.kind == ValueKind::real) {
    value.number = parse_real(option, trim(word), label);
  } else {
    value.text = word;
  }
  if (!within_limits(option, value)) refuse(label, limits_text(option), word);
  return value;
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return lower;
}

std::string_view trim_front(std::string_view text) {
  while (text.starts_with(' ') || text.starts_with('\t') || text.starts_with(kNoBreakSpace)) {
    text.remove_prefix(text.starts_with(kNoBreakSpace) ? kNoBreakSpace.size() : 1);
  }
  return text;
}

std::string_view trim(std::string_view text) {
  while (text.ends_with(' ') || text.ends_with('\t') || text.ends_with(kNoBreakSpace)) {
    text.remove_suffix(text.ends_with(kNoBreakSpace) ? kNoBreakSpace.size() : 1);
  }
  return trim_front(text);
}

void assign(OptionSpec& option, const std::vector<std::string>& words, std::string_view label) {
  if (!option.list && words.size() != 1) throw InputError(fmt::format("{} takes one value, not a list", label));
  const bool free_text = option.kind == ValueKind::path || (option.kind == ValueKind::text && option.choices.empty());
  std::vector<Value> values;
  for (std::string_view word : words) {
    if (option.list && !free_text) {
      for (std::size_t comma = 0; (comma = word.find(',')) != std::string_view::npos; word.remove_prefix(comma + 1)) {
        values.push_back(parse_value(option, word.substr(0, comma), label));
      }
    }
    values.push_back(parse_value(option, word, label));
  }
  option.set(values);
  option.given = true;
}

double real_of(const OptionSpec& option, const Value& value) {
  if (!is_float(option)) return static_cast<double>(value.number);
  const std::string shortest = fmt::format("{}", static_cast<float>(value.number));
  return static_cast<double>(read_number<double>(shortest).value_or(value.number));
}

std::string value_text(const OptionSpec& option) {
  std::vector<std::string> words;
  for (const Value& value : option.get()) {
    if (option.kind == ValueKind::boolean) {
      words.emplace_back(value.number != 0 ? "true" : "false");
    } else if (option.kind == ValueKind::integer) {
      words.push_back(number_text(value.number));
    } else if (option.kind == ValueKind::real) {
      words.push_back(fmt::format("{}", real_of(option, value)));
    } else {
      words.push_back(value.text);
    }
  }
  return fmt::format("{}", fmt::join(words, ","));
}

std::string normal_value_text(const OptionSpec& option) {
  if (option.kind != ValueKind::path) return value_text(option);
  std::vector<std::string> words;
  for (const Value& value : option.get()) {
    const std::filesystem::path path = std::filesystem::path{value.text}.lexically_normal();
    words.push_back(path.has_filename() ? path : path.parent_path());
  }
  return fmt::format("{}", fmt::join(words, ","));
}

std::string limits_text(const OptionSpec& option) {
  if (!option.choices.empty()) return fmt::format("one of {}", fmt::join(option.choices, ", "));
  std::vector<std::string> limits;
  if (option.positive) limits.emplace_back("above 0");
  if (option.minimum && option.maximum) {
    limits.push_back(fmt::format("from {} to {}", number_text(*option.minimum), number_text(*option.maximum)));
  } else if (option.minimum) {
    limits.push_back("at least " + number_text(*option.minimum));
  }
  return fmt::format("{}", fmt::join(limits, " and "));
}

bool holds_allowed_value(const OptionSpec& option) {
  return std::ranges::all_of(option.get(), [&](const Value& value) { return within_limits(option, value); });
}

std::uint64_t parse_size(std::string_view text, std::string_view label) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string unit = lower_case(trim(text.substr(digits)));
  long double bytes = read_number<double>(text.substr(0, digits)).value_or(0);
  // A small bare number was surely meant as megabytes or gigabytes.
  constexpr long double kLeastWithoutUnit = 1 << 16;
  bool known = unit == "b" || (unit.empty() && bytes >= kLeastWithoutUnit);
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    if (known) break;
    bytes *= 1024;
    known = unit == prefix || unit == prefix + "b" || unit == prefix + "ib";
  }
  if (!known || !(bytes >= 1 && bytes < 0x1p63L)) refuse(label, "a size such as 256M or 1.5G", text);
  return static_cast<std::uint64_t>(bytes);
}

}  // namespace tw::engine
