// The reason for a failure, put together without allocating, so that a signal handler can do it.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <string_view>

namespace tw::preempt {

class Cause {
 public:
  Cause& clear() {
    size_ = 0;
    return *this;
  }

  /// What does not fit is replaced by an ellipsis.
  Cause& operator<<(std::string_view text) {
    const std::size_t taken = std::min(text.size(), text_.size() - size_);
    std::copy_n(text.begin(), taken, text_.begin() + size_);
    size_ += taken;
    if (taken < text.size()) std::fill(text_.end() - 3, text_.end(), '.');
    return *this;
  }

  Cause& operator<<(std::int64_t number) {
    std::array<char, 20> digits{};
    return *this << std::string_view{digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr};
  }

  [[nodiscard]] std::string_view text() const { return {text_.data(), size_}; }

 private:
  std::array<char, 4096> text_{};
  std::size_t size_ = 0;
};

}  // namespace tw::preempt
