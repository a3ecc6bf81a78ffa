#include "text/decode.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace tw::text {
namespace {

using namespace std::string_view_literals;

/// The encodings to try, in turn. With none, the bytes are the text.
std::vector<const char*> encodings_of(std::string_view bytes, OtherBytes other) {
  // Without a byte-order mark, UTF-16 shows in the zero half of each ASCII character.
  const auto zero_halves = [&](std::size_t high) {
    return bytes.size() >= 4 && bytes[high] == 0 && bytes[high + 2] == 0 && bytes[1 - high] != 0 &&
           bytes[3 - high] != 0;
  };
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return {"UTF-32LE"};
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return {"UTF-32BE"};
  if (bytes.starts_with("\xff\xfe")) return {"UTF-16LE"};
  if (bytes.starts_with("\xfe\xff") || zero_halves(0)) return {"UTF-16BE"};
  if (zero_halves(1)) return {"UTF-16LE"};
  if (other == OtherBytes::keep || std::ranges::all_of(bytes, [](unsigned char c) { return c < 0x80; })) return {};
  // Windows-1252 leaves five bytes undefined, which ISO 8859-1 defines.
  return {"UTF-8", "WINDOWS-1252", "ISO-8859-1"};
}

Decoded convert(const char* encoding, std::string& bytes) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    return {"", std::string("in ") + encoding + ", which this system cannot decode"};
  }
  Decoded result;
  std::array<char, 1 << 14> block{};
  char* in = bytes.data();
  for (std::size_t in_left = bytes.size(); in_left != 0 && result.error.empty();) {
    char* out = block.data();
    std::size_t out_left = block.size();
    if (iconv(converter, &in, &in_left, &out, &out_left) == SIZE_MAX && errno != E2BIG) {
      result.error = std::string("not valid ") + encoding;
    }
    result.text.append(block.data(), out);
  }
  iconv_close(converter);
  return result;
}

void drop_mark_and_unify_line_ends(std::string& text) {
  const std::string_view all = text;
  std::size_t kept = 0;
  for (std::size_t at = all.starts_with("\ufeff") ? 3 : 0; at < all.size(); ++at) {
    // "\r\r\n" is what Windows makes of "\r\n" written in text mode.
    if (all[at] == '\r' && (all.substr(at).starts_with("\r\n") || all.substr(at).starts_with("\r\r\n"))) continue;
    text[kept++] = all[at] == '\r' ? '\n' : all[at];
  }
  text.resize(kept);
}

}  // namespace

Decoded decode(std::string bytes, OtherBytes other) {
  const std::vector<const char*> encodings = encodings_of(bytes, other);
  Decoded result;
  for (const char* encoding : encodings) {
    result = convert(encoding, bytes);
    if (result.error.empty()) break;
  }
  if (encodings.empty()) result.text = std::move(bytes);
  drop_mark_and_unify_line_ends(result.text);
  return result;
}

}  // namespace tw::text
