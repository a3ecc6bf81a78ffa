#include "input/text_file.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>
#include <tw/tw.hpp>

namespace traffic {
namespace {

using namespace std::string_view_literals;

/// Leaves in `result` as much of `bytes` as is valid, in UTF-8, and tells whether that was all.
bool to_utf8(const char* encoding, std::string& bytes, std::string& result) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) refuse(fmt::format("this system cannot decode {}", encoding));
  result.clear();
  std::array<char, 1 << 14> block{};
  char* in = bytes.data();
  std::size_t in_left = bytes.size();
  for (bool valid = true; valid && in_left != 0;) {
    char* out = block.data();
    std::size_t out_left = block.size();
    valid = iconv(converter, &in, &in_left, &out, &out_left) != SIZE_MAX || errno == E2BIG;
    result.append(block.data(), out);
  }
  iconv_close(converter);
  return in_left == 0;
}

const char* wide_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  if (bytes.starts_with("\xff\xfe")) return "UTF-16LE";
  if (bytes.starts_with("\xfe\xff")) return "UTF-16BE";
  // Without a mark, UTF-16 shows in the zero half of each ASCII character.
  if (bytes.size() < 4) return nullptr;
  if (bytes[0] != 0 && bytes[1] == 0 && bytes[2] != 0 && bytes[3] == 0) return "UTF-16LE";
  if (bytes[0] == 0 && bytes[1] != 0 && bytes[2] == 0 && bytes[3] != 0) return "UTF-16BE";
  return nullptr;
}

void normalize(std::string& text) {
  const std::string_view all = text;
  std::size_t kept = 0;
  for (std::size_t at = 0; at < all.size(); ++at) {
    char c = all[at];
    if (c == '\r') {
      // "\r\r\n" is what Windows makes of "\r\n" written in text mode.
      at += all.substr(at).starts_with("\r\r\n") ? 2 : static_cast<std::size_t>(all.substr(at).starts_with("\r\n"));
      c = '\n';
    } else if (c == '\xc2' && all.substr(at).starts_with("\u00a0")) {
      at += 1;
      c = ' ';
    } else if (c == '\xe2' && all.substr(at).starts_with("\u202f")) {
      at += 2;
      c = ' ';
    } else if (c == '\xef' && all.substr(at).starts_with("\ufeff")) {
      at += 2;
      continue;
    }
    text[kept++] = c;
  }
  text.resize(kept);
  if (text.ends_with('\x1a')) text.pop_back();  // The end-of-file mark of DOS.
}

std::size_t last_line_of(std::string_view text) { return 1 + static_cast<std::size_t>(std::ranges::count(text, '\n')); }

}  // namespace

void refuse(const std::string& message) { throw tw::InputError(message); }

TextFile::TextFile(std::string name, std::string bytes) : name_(std::move(name)), text_(std::move(bytes)) {
  decode();
  normalize(text_);
  if (const std::size_t zero = text_.find('\0'); zero != std::string::npos) {
    fail(last_line_of(text().substr(0, zero)), "this is not text; unpack an archive, and save a workbook as CSV");
  }
}

TextFile TextFile::read(const std::string& path) {
  const auto cannot_read = [&] { refuse(fmt::format("{}: {}", path, std::generic_category().message(errno))); };
  const auto check_size = [&](std::uint64_t size) {
    if (size > kMaxFileBytes) refuse(fmt::format("{}: larger than the limit of {} GiB", path, kMaxFileBytes >> 30));
  };
  const auto close = [](std::FILE* file) { static_cast<void>(std::fclose(file)); };
  const std::unique_ptr<std::FILE, decltype(close)> file{std::fopen(path.c_str(), "rb"), close};
  if (!file) cannot_read();

  std::string bytes;
  std::error_code no_size;  // A pipe has none.
  if (const std::uint64_t size = std::filesystem::file_size(path, no_size); !no_size) {
    check_size(size);
    bytes.reserve(size);
  }
  std::array<char, 1 << 16> block{};
  while (std::feof(file.get()) == 0) {
    const std::size_t count = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get()) != 0) cannot_read();
    check_size(bytes.size() + count);
    bytes.append(block.data(), count);
    // Zero in any encoding: enough has been read to refuse it.
    if (std::string_view{block.data(), count}.find("\0\0\0\0\0\0\0\0"sv) != std::string_view::npos) break;
  }
  return {path, std::move(bytes)};
}

std::string TextFile::at(std::size_t line, std::string_view cause) const {
  return fmt::format("{}:{}: {}", name_, std::max<std::size_t>(line, 1), cause);
}

void TextFile::decode() {
  std::string decoded;
  if (const char* encoding = wide_encoding(text_)) {
    if (!to_utf8(encoding, text_, decoded)) fail(last_line_of(decoded), fmt::format("not valid {}", encoding));
  } else if (std::ranges::all_of(text_, [](unsigned char c) { return c < 0x80; })) {
    return;
  } else if (!to_utf8("UTF-8", text_, decoded) && !to_utf8("WINDOWS-1252", text_, decoded)) {
    to_utf8("ISO-8859-1", text_, decoded);
  }
  text_ = std::move(decoded);
}

}  // namespace traffic
