// The format of a packet: an 8-byte tag, then messages. Everything is little-endian.
//
//   message:  timestamp (double) | body size (28 bits) and kind (4 bits) | body
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "comm/transport.hpp"

namespace tw::comm {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::size_t kTagBytes = 8;
inline constexpr std::size_t kMessageHeaderBytes = 12;
inline constexpr int kBodySizeBits = 28;

inline double timestamp_of(const void* message) {
  double timestamp = 0;
  std::memcpy(&timestamp, message, sizeof timestamp);
  return timestamp;
}

class PacketWriter {
 public:
  /// A caller may write this far past a body, so that it can copy in blocks of a fixed size.
  static constexpr std::size_t kSlackBytes = 32;

  void begin(std::uint64_t tag) {
    size_ = 0;
    std::memcpy(extend(kTagBytes), &tag, kTagBytes);
  }
  /// Returns where to write the body.
  std::byte* add(double timestamp, std::uint32_t kind, std::size_t body_bytes) {
    std::byte* const message = extend(kMessageHeaderBytes + body_bytes);
    const std::uint32_t word = kind << kBodySizeBits | static_cast<std::uint32_t>(body_bytes);
    std::memcpy(message, &timestamp, sizeof timestamp);
    std::memcpy(message + sizeof timestamp, &word, sizeof word);
    return message + kMessageHeaderBytes;
  }
  /// Back to an earlier `size()`; 0 is a packet not begun.
  void truncate(std::size_t size) { size_ = size; }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t capacity() const { return bytes_.size(); }
  [[nodiscard]] std::span<const std::byte> bytes() const { return {bytes_.data(), size_}; }

 private:
  std::byte* extend(std::size_t more) {
    if (size_ + more + kSlackBytes > bytes_.size()) bytes_.resize(2 * size_ + more + kSlackBytes);
    size_ += more;
    return bytes_.data() + size_ - more;
  }

  std::vector<std::byte> bytes_;
  std::size_t size_ = 0;
};

struct Message {
  double timestamp;
  std::uint32_t kind;
  std::span<const std::byte> body;
};

/// Throws NetworkError where a packet is cut short.
class PacketReader {
 public:
  explicit PacketReader(std::span<const std::byte> packet) : left_(packet) {
    std::memcpy(&tag_, take(kTagBytes).data(), kTagBytes);
  }

  [[nodiscard]] std::uint64_t tag() const { return tag_; }
  [[nodiscard]] bool done() const { return left_.empty(); }

  Message next() {
    const std::byte* const header = take(kMessageHeaderBytes).data();
    std::uint32_t word = 0;
    std::memcpy(&word, header + sizeof(double), sizeof word);
    return {timestamp_of(header), word >> kBodySizeBits, take(word & ((1U << kBodySizeBits) - 1))};
  }

 private:
  std::span<const std::byte> take(std::size_t count) {
    if (count > left_.size()) throw NetworkError("a packet from another rank is cut short");
    const auto taken = left_.first(count);
    left_ = left_.subspan(count);
    return taken;
  }

  std::span<const std::byte> left_;
  std::uint64_t tag_ = 0;
};

}  // namespace tw::comm
