// Small operations on text that the readers share.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace traffic {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool all_digits(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }

inline bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

inline std::string_view trimmed(std::string_view text, std::string_view padding = " \t") {
  const std::size_t first = text.find_first_not_of(padding);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(padding) + 1 - first);
}

inline std::string lowercase(std::string_view text) {
  std::string result{text};
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

/// Only the letters and digits, in lower case, so that "From Node ID" equals "from_node_id".
inline std::string keyword(std::string_view text) {
  std::string result = lowercase(text);
  std::erase_if(result, [](char c) { return !is_letter(c) && !is_digit(c); });
  return result;
}

/// Replaces `words` with the pieces of `text` between runs of `separators`.
inline void split(std::string_view text, std::string_view separators, std::vector<std::string_view>& words) {
  words.clear();
  for (std::size_t at = text.find_first_not_of(separators); at != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(separators, at);
    words.push_back(text.substr(at, end - at));
    at = text.find_first_not_of(separators, end);
  }
}

/// For a message: in quotes, on one line, and short.
inline std::string shown(std::string_view text) {
  std::size_t kept = std::min<std::size_t>(text.size(), 40);
  while (kept > 0 && kept < text.size() && (text[kept] & 0xc0) == 0x80) --kept;  // Not inside a UTF-8 sequence.
  std::string result{text.substr(0, kept)};
  std::ranges::replace_if(
      result, [](unsigned char c) { return c < ' '; }, ' ');
  return '"' + result + (kept < text.size() ? "...\"" : "\"");
}

}  // namespace traffic
