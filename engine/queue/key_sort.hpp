// Sorts events by key in linear time.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/queue/keys.hpp"

namespace tw::engine {

struct SortItem {
  /// The part of the key being sorted on. Times are not negative, so their bits order as they do.
  std::uint64_t digit;
  const Event* event;
};

/// A counting sort on time; then, among equal times, on depth and sender; then on serial.
class KeySort {
 public:
  /// Each item's digit holds the bits of its time, which lie in [least, most]. `input` is overwritten.
  void operator()(std::span<SortItem> input, SortItem* output, std::uint64_t least, std::uint64_t most) {
    distribute(input, output, least, most, 0);
  }

 private:
  void distribute(std::span<SortItem> input, SortItem* output, std::uint64_t least, std::uint64_t most, int level);
  void sort_in_place(std::span<SortItem> items, SortItem* scratch, int level);

  std::vector<std::uint32_t> starts_;
};

}  // namespace tw::engine
