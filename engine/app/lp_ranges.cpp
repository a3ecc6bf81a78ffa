#include "engine/app/lp_ranges.hpp"

#include <fmt/format.h>

#include <charconv>
#include <optional>

#include "engine/app/option_values.hpp"

namespace tw::engine {
namespace {

std::optional<LpId> read_id(std::string_view text) {
  text = trim(text);
  LpId id = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), id);
  return error == std::errc{} && end == text.end() ? std::optional{id} : std::nullopt;
}

Selection::Range read_range(std::string_view text, std::string_view flag) {
  const std::size_t dash = text.find('-');
  const std::optional<LpId> first = read_id(text.substr(0, dash));
  const std::optional<LpId> last = dash == std::string_view::npos ? first : read_id(text.substr(dash + 1));
  if (!first || !last || *last < *first) {
    throw InputError(fmt::format("{} takes ids and ranges such as 3,10-19, not '{}'", flag, text));
  }
  return {*first, *last};
}

}  // namespace

std::vector<Selection::Range> parse_lp_ranges(const std::vector<std::string>& words, std::string_view flag) {
  std::vector<Selection::Range> ranges;
  for (std::string_view word : words) {
    for (std::size_t comma = 0; (comma = word.find(',')) != std::string_view::npos; word.remove_prefix(comma + 1)) {
      ranges.push_back(read_range(word.substr(0, comma), flag));
    }
    ranges.push_back(read_range(word, flag));
  }
  return ranges;
}

}  // namespace tw::engine
