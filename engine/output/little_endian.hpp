// Whole numbers and text as bytes that mean the same on every host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tw::engine {

class LittleEndianWriter {
 public:
  template <class Integer>
  void put(Integer value) {
    for (std::size_t i = 0; i < sizeof value; ++i) bytes_.push_back(static_cast<std::byte>(value >> (8 * i)));
  }
  void put_text(std::string_view text) {
    put<std::uint64_t>(text.size());
    for (const char letter : text) put(letter);
  }
  [[nodiscard]] std::vector<std::byte> take() { return std::move(bytes_); }

 private:
  std::vector<std::byte> bytes_;
};

/// Throws std::runtime_error, naming `subject`, on reading past the end.
class LittleEndianReader {
 public:
  LittleEndianReader(std::span<const std::byte> bytes, const char* subject) : rest_(bytes), subject_(subject) {}

  template <class Integer>
  Integer get() {
    require(rest_.size() >= sizeof(Integer));
    unsigned __int128 value = 0;
    for (std::size_t i = 0; i < sizeof(Integer); ++i) value |= static_cast<unsigned __int128>(rest_[i]) << (8 * i);
    rest_ = rest_.subspan(sizeof(Integer));
    return static_cast<Integer>(value);
  }
  std::string get_text() {
    const auto size = get<std::uint64_t>();
    require(size <= rest_.size());
    std::string text(size, '\0');
    for (char& letter : text) letter = get<char>();
    return text;
  }
  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  void require(bool holds) const {
    if (!holds) throw std::runtime_error(std::string("damaged ") + subject_);
  }

 private:
  std::span<const std::byte> rest_;
  const char* subject_;
};

}  // namespace tw::engine
