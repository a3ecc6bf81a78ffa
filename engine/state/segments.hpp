// The stretches of memory that make up one LP's arena, now and at each of its checkpoints.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/host/sizes.hpp"

namespace tw::engine {

/// Precedes the segment's contents, and is no part of any checkpoint. An LP numbers its checkpoints upwards and never
/// reuses a number; those that hold this segment are the ones above `born`, up to and including `died`.
struct Segment {
  Segment* next;
  Segment* previous;
  /// Including this record.
  std::size_t bytes;
  std::uint64_t born;
  std::uint64_t died;

  [[nodiscard]] ByteRange whole() { return {reinterpret_cast<std::byte*>(this), bytes}; }
  [[nodiscard]] ByteRange contents() { return whole().subspan(sizeof(Segment)); }
  static Segment* holding(std::byte* contents) { return reinterpret_cast<Segment*>(contents) - 1; }
};

/// Newest first.
class SegmentList {
 public:
  [[nodiscard]] Segment* first() const { return first_; }

  void push(Segment* segment) {
    segment->previous = nullptr;
    segment->next = first_;
    if (first_ != nullptr) first_->previous = segment;
    first_ = segment;
  }

  void remove(Segment* segment) {
    (segment->previous != nullptr ? segment->previous->next : first_) = segment->next;
    if (segment->next != nullptr) segment->next->previous = segment->previous;
  }

  /// Removes each segment that meets `condition`, and hands it to `action`.
  template <class Condition, class Action>
  void extract(Condition condition, Action action) {
    for (Segment* segment = first_; segment != nullptr;) {
      Segment* next = segment->next;
      if (condition(*segment)) {
        remove(segment);
        action(segment);
      }
      segment = next;
    }
  }

 private:
  Segment* first_ = nullptr;
};

}  // namespace tw::engine
