#include "input/text_file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>
#include <tw/tw.hpp>

#include "text/decode.hpp"

namespace traffic {
namespace {

using namespace std::string_view_literals;

/// Makes no-break spaces plain, and drops the marks that joining files leaves in the middle.
void normalize(std::string& text) {
  const std::string_view all = text;
  std::size_t kept = 0;
  for (std::size_t at = 0; at < all.size(); ++at) {
    char c = all[at];
    if (c == '\xc2' && all.substr(at).starts_with("\u00a0")) {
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

TextFile::TextFile(std::string name, std::string bytes) : name_(std::move(name)) {
  tw::text::Decoded decoded = tw::text::decode(std::move(bytes), tw::text::OtherBytes::windows_1252);
  if (!decoded.error.empty()) fail(last_line_of(decoded.text), decoded.error);
  text_ = std::move(decoded.text);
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

}  // namespace traffic
