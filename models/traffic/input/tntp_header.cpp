#include "input/tntp_header.hpp"

#include <fmt/format.h>

#include "input/numbers.hpp"
#include "input/text.hpp"

namespace traffic {
namespace {

constexpr std::string_view kPadding = " \t;,\"";
constexpr std::size_t kMaxHeaderLines = 1000;

}  // namespace

std::string_view tntp_content(std::string_view line) {
  return trimmed(line.substr(0, line.find_first_of("~#")), kPadding);
}

TntpHeader::TntpHeader(const TextFile& file) : file_(file), body_(file) {
  for (Lines line{file}; line.next() && line.number() <= kMaxHeaderLines;) {
    const std::string_view text = tntp_content(line.text());
    const std::size_t close = text.find('>');
    if (!text.starts_with('<') || close == std::string_view::npos) continue;
    const std::string name = keyword(text.substr(0, close));
    tags_[name] = {trimmed(text.substr(close + 1), kPadding), line.number()};
    body_ = line;
    if (name == "endofmetadata") break;
  }
}

std::optional<TntpHeader::Tag> TntpHeader::find(std::string_view name) const {
  const auto found = tags_.find(keyword(name));
  return found == tags_.end() ? std::nullopt : std::optional{found->second};
}

std::optional<std::uint64_t> TntpHeader::count(std::string_view name) const {
  const std::optional<Tag> tag = find(name);
  if (!tag) return std::nullopt;
  const std::optional<std::uint64_t> value = whole_number(tag->value);
  if (!value) file_.fail(tag->line, fmt::format("<{}> {} is not a whole number", name, shown(tag->value)));
  return value;
}

}  // namespace traffic
