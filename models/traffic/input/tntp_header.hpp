// The metadata at the top of a TNTP file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "input/text_file.hpp"

namespace traffic {

class TntpHeader {
 public:
  struct Tag {
    std::string_view value;
    std::size_t line;
  };

  explicit TntpHeader(const TextFile& file);

  [[nodiscard]] bool empty() const { return tags_.empty(); }
  /// `name` is as between the angle brackets.
  [[nodiscard]] std::optional<Tag> find(std::string_view name) const;
  /// Refuses a value that is not a whole number.
  [[nodiscard]] std::optional<std::uint64_t> count(std::string_view name) const;
  /// The lines below the metadata.
  [[nodiscard]] Lines body() const { return body_; }

 private:
  const TextFile& file_;
  std::map<std::string, Tag> tags_;
  Lines body_;
};

/// A line without its comment, and without the padding that a spreadsheet adds.
std::string_view tntp_content(std::string_view line);

}  // namespace traffic
