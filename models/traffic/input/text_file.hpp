// A file's text, whatever its encoding and line ends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace traffic {

inline constexpr std::uint64_t kMaxFileBytes = std::uint64_t{2} << 30;

/// Throws `tw::InputError`.
[[noreturn]] void refuse(const std::string& message);

class TextFile {
 public:
  /// Decodes UTF-8, UTF-16, UTF-32 or Windows-1252. `name` is for messages.
  TextFile(std::string name, std::string bytes);
  static TextFile read(const std::string& path);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// UTF-8 without a byte-order mark, with "\n" for every line end and a plain space for every no-break one.
  [[nodiscard]] std::string_view text() const { return text_; }

  /// "name:line: cause".
  [[nodiscard]] std::string at(std::size_t line, std::string_view cause) const;
  [[noreturn]] void fail(std::size_t line, std::string_view cause) const { refuse(at(line, cause)); }

 private:
  std::string name_;
  std::string text_;
};

/// Steps through a file: `for (Lines line{file}; line.next();)`.
class Lines {
 public:
  explicit Lines(const TextFile& file) : rest_(file.text()) {}

  bool next() {
    if (rest_.empty()) return false;
    const std::size_t end = rest_.find('\n');
    text_ = rest_.substr(0, end);
    unterminated_ = end == std::string_view::npos;
    rest_.remove_prefix(unterminated_ ? rest_.size() : end + 1);
    ++number_;
    return true;
  }

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] std::size_t number() const { return number_; }
  /// Whether the file stops in this line, as one that was cut short does.
  [[nodiscard]] bool unterminated() const { return unterminated_; }

 private:
  std::string_view rest_;
  std::string_view text_;
  std::size_t number_ = 0;
  bool unterminated_ = false;
};

}  // namespace traffic
