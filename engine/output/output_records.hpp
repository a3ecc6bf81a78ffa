// Committed text on its way to rank 0, as bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "engine/queue/keys.hpp"

namespace tw::engine {

/// Followed by `size` bytes of text. An event's text is one or more records, numbered by `piece`.
struct OutputRecord {
  /// Keeps every record within a packet.
  static constexpr std::size_t kMaxTextBytes = std::size_t{1} << 20;

  Key key;
  std::uint32_t piece;
  std::uint32_t stream;
  std::uint64_t size;

  /// The record at the start of `bytes`.
  static OutputRecord at(std::span<const std::byte> bytes) {
    OutputRecord record{};
    std::memcpy(&record, bytes.data(), sizeof record);
    return record;
  }
  [[nodiscard]] std::size_t total_bytes() const { return sizeof(OutputRecord) + size; }
};

struct OutputBatch {
  std::vector<std::byte> records;
  Key least = kLastKey;

  /// `more` is whole records, of which the least has the key `more_least`.
  void append(std::span<const std::byte> more, const Key& more_least) {
    records.insert(records.end(), more.begin(), more.end());
    lower(least, more_least);
  }
};

}  // namespace tw::engine
