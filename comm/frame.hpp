// The layout of a frame, and buffers to hold frames. All ranks of a run share one byte order.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <deque>
#include <span>
#include <vector>

#include "comm/link.hpp"

namespace tw::comm {

enum class FrameKind : std::uint8_t { packet, fragment, credit, ping, pong };

struct FrameHeader {
  std::int32_t source;
  /// Frames of the receiver's that `source` has consumed since it last said so.
  std::uint16_t credit;
  FrameKind kind;
  /// Outside flow control.
  bool urgent : 1;
  /// `source` has had to wait for credit since it last said so.
  bool starved : 1;
};

/// Follows the FrameHeader of a fragment.
struct FragmentHeader {
  std::uint32_t packet_id;
  std::uint32_t packet_bytes;
  std::uint32_t offset;
};

inline constexpr std::size_t kUnfragmentedBytes = kFrameBytes - sizeof(FrameHeader);
inline constexpr std::size_t kFragmentBytes = kUnfragmentedBytes - sizeof(FragmentHeader);

constexpr int frames_for(std::size_t packet_bytes) {
  return packet_bytes <= kUnfragmentedBytes ? 1 : static_cast<int>((packet_bytes - 1) / kFragmentBytes + 1);
}

template <class T>
std::span<const std::byte> bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

/// Removes a T from the front of `bytes`.
template <class T>
T take(std::span<const std::byte>& bytes) {
  if (bytes.size() < sizeof(T)) throw LinkFailure("a message was cut short");
  T value;
  std::memcpy(&value, bytes.data(), sizeof(T));
  bytes = bytes.subspan(sizeof(T));
  return value;
}

struct alignas(64) FrameBuffer {
  /// For libfabric, which keeps an operation's state in the caller's memory.
  std::array<std::byte, 64> scratch;
  std::array<std::byte, kFrameBytes> bytes;

  /// Returns the frame's size.
  std::size_t fill(std::span<const std::byte> head, std::span<const std::byte> body) {
    std::ranges::copy(body, std::ranges::copy(head, bytes.begin()).out);
    return head.size() + body.size();
  }
};

/// Grows to the most frames that were ever in flight at once, which flow control bounds.
class FramePool {
 public:
  FrameBuffer* acquire() {
    if (free_.empty()) return &all_.emplace_back();
    FrameBuffer* buffer = free_.back();
    free_.pop_back();
    return buffer;
  }
  void release(FrameBuffer* buffer) { free_.push_back(buffer); }
  [[nodiscard]] std::size_t in_use() const { return all_.size() - free_.size(); }

 private:
  std::deque<FrameBuffer> all_;
  std::vector<FrameBuffer*> free_;
};

}  // namespace tw::comm
