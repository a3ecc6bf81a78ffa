// CLI11's own reader is not used: it cuts a quoted value at a '#', joins repeated keys, and names no line.
#include "engine/app/config_file.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <tw/types.hpp>

#include "engine/app/option_values.hpp"
#include "text/decode.hpp"

namespace tw::engine {
namespace {

constexpr std::size_t kMaxBytes = std::size_t{1} << 20;

/// Text in which every line ends in '\n'.
std::string plain_text(std::string_view bytes, std::string_view file) {
  text::Decoded decoded = text::decode(std::string(bytes), text::OtherBytes::keep);
  if (decoded.text.find('\0') != std::string::npos) decoded.error = "not text";
  if (!decoded.error.empty()) throw InputError(fmt::format("{} is {}; save it as UTF-8", file, decoded.error));
  return decoded.text + '\n';
}

class Parser {
 public:
  Parser(std::string_view text, std::string_view file) : rest_(text), file_(file) {}

  std::vector<ConfigEntry> entries() {
    std::vector<ConfigEntry> found;
    while (skip_blank_lines(), !rest_.empty()) {
      if (accept('[')) {
        const std::string section = bare("]");
        if (section != "default" || !accept(']')) fail(fmt::format("[{}]: options are not put in sections", section));
      } else {
        found.push_back(entry());
      }
      skip_comment();
      if (!rest_.starts_with('\n')) fail(fmt::format("unexpected '{}'", bare("")));
    }
    return found;
  }

 private:
  ConfigEntry entry() {
    ConfigEntry result;
    result.line = line_;
    result.key = at_quote() ? quoted() : bare("=");
    if (!accept('=') || result.key.empty()) fail(fmt::format("expected 'option = value', not '{}'", result.key));
    if (accept('[')) {
      result.values = array();
    } else {
      result.bare = !at_quote();
      result.values = {result.bare ? bare("") : quoted()};
      if (result.bare && result.values.front().empty()) fail(fmt::format("{} has no value", result.key));
    }
    return result;
  }

  std::vector<std::string> array() {
    const int first_line = line_;
    std::vector<std::string> items;
    while (skip_blank_lines(), !accept(']')) {
      items.push_back(at_quote() ? quoted() : bare(",]"));
      skip_blank_lines();
      if (!accept(',') && !rest_.starts_with(']')) {
        line_ = first_line;
        fail("the list lacks a ',' or its closing ']'");
      }
    }
    return items;
  }

  /// Up to one of `stops`, a comment or the end of the line. A '#' or ';' within a word is part of it.
  std::string bare(std::string_view stops) {
    std::size_t length = 0;
    for (; length < rest_.size(); ++length) {
      const char letter = rest_[length];
      const bool comment =
          (letter == '#' || letter == ';') && (length == 0 || trim(rest_.substr(0, length)).end() != &rest_[length]);
      if (comment || letter == '\n' || stops.find(letter) != std::string_view::npos) break;
    }
    std::string word(trim(rest_.substr(0, length)));
    rest_.remove_prefix(length);
    return word;
  }

  /// Between double quotes, \" and \\ stand for " and \.
  std::string quoted() {
    const char quote = take();
    std::string text;
    for (char letter = take(); letter != quote; letter = take()) {
      if (letter == '\n') fail("the closing quote is missing");
      if (letter == '\\' && quote == '"') {
        letter = take();
        if (letter != '"' && letter != '\\') fail("between double quotes, write a backslash as \\\\");
      }
      text.push_back(letter);
    }
    return text;
  }

  void skip_spaces() { rest_ = trim_front(rest_); }
  void skip_comment() {
    if (accept('#') || accept(';')) rest_.remove_prefix(rest_.find('\n'));
  }
  void skip_blank_lines() {
    while (skip_comment(), accept('\n')) ++line_;
  }
  bool at_quote() {
    skip_spaces();
    return rest_.starts_with('"') || rest_.starts_with('\'');
  }
  bool accept(char letter) {
    skip_spaces();
    if (!rest_.starts_with(letter)) return false;
    take();
    return true;
  }
  char take() {
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    return letter;
  }
  [[noreturn]] void fail(std::string_view problem) const {
    throw InputError(fmt::format("{}:{}: {}", file_, line_, problem));
  }

  std::string_view rest_;
  std::string_view file_;
  int line_ = 1;
};

}  // namespace

std::vector<ConfigEntry> parse_config(std::string_view bytes, std::string_view file) {
  return Parser(plain_text(bytes, file), file).entries();
}

std::vector<ConfigEntry> read_config(const std::filesystem::path& file) {
  std::string bytes(kMaxBytes + 1, '\0');
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(file.c_str(), "rbe"), std::fclose);
  if (stream) bytes.resize(std::fread(bytes.data(), 1, bytes.size(), stream.get()));
  if (!stream || std::ferror(stream.get()) != 0) {
    const std::string cause = std::generic_category().message(errno);
    throw InputError(fmt::format("cannot read the config file {}: {}", file.string(), cause));
  }
  if (bytes.size() > kMaxBytes) throw InputError(fmt::format("the config file {} is over 1 MiB", file.string()));
  return parse_config(bytes, file.string());
}

}  // namespace tw::engine
