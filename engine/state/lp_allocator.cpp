// LpMemory's allocator: small blocks share the arena's segments, and a large one is a segment.
#include <algorithm>

#include "engine/state/group_heap.hpp"
#include "engine/state/lp_memory.hpp"
#include "preempt/thread_state.hpp"

namespace tw::engine {
namespace {

constexpr std::size_t kDoublingBytes = std::size_t{64} << 10;
constexpr std::size_t kMaxSegmentBytes = std::size_t{8} << 20;
constexpr std::size_t kMinSecondSegmentBytes = 128;
constexpr std::size_t kTagBytes = sizeof(Arena::Tag);

static_assert((sizeof(Segment) + kTagBytes) % Arena::kAlignment == 0);

[[noreturn]] void bad_pointer() {
  preempt::fail("invalid free: the memory is already free, is another LP's, or is not the start of an allocation");
}

Segment* segment_of_large(void* pointer) { return Segment::holding(static_cast<std::byte*>(pointer) - kTagBytes); }

}  // namespace

class LpMemory::Source final : public SegmentSource {
 public:
  explicit Source(LpMemory& memory) : memory_(memory) {}

  ByteRange grow(std::size_t bytes) override {
    const preempt::PlatformScope platform;
    const std::size_t least = sizeof(Segment) + bytes;
    std::size_t wanted = std::max(least, sizeof(Segment) + next_contents_bytes());
    wanted = round_up(wanted, wanted < kOwnPagesBytes ? Arena::kAlignment : kPageBytes);
    Segment* segment = memory_.add_segment(wanted);
    if (segment == nullptr) segment = memory_.add_segment(least);
    return segment == nullptr ? ByteRange{} : segment->contents();
  }

  void release(std::byte* start) override {
    const preempt::PlatformScope platform;
    memory_.retire(Segment::holding(start));
  }

 private:
  /// The first segment fits exactly. Then the arena doubles while it is small, and later grows by an eighth.
  [[nodiscard]] std::size_t next_contents_bytes() const {
    std::size_t total = 0;
    for (Segment* segment = memory_.live_.first(); segment != nullptr; segment = segment->next) {
      total += segment->bytes;
      if (total / 8 >= kMaxSegmentBytes) return kMaxSegmentBytes;
    }
    return total == 0 ? 0 : std::max(std::clamp(total, kMinSecondSegmentBytes, kDoublingBytes), total / 8);
  }

  LpMemory& memory_;
};

void* LpMemory::allocate_slowly(std::size_t bytes) {
  if (bytes < kOwnPagesBytes) {
    Source source{*this};
    return arena_.allocate(bytes, source);
  }
  const preempt::PlatformScope platform;
  Segment* segment = add_segment(sizeof(Segment) + kTagBytes + round_up(bytes, Arena::kAlignment));
  if (segment == nullptr) return nullptr;
  void* pointer = segment->contents().data() + kTagBytes;
  arena_.tag_foreign(pointer);
  return pointer;
}

void* LpMemory::allocate_aligned(std::size_t bytes, std::size_t alignment) {
  if (alignment <= Arena::kAlignment) return allocate(bytes);
  auto* block = static_cast<std::byte*>(allocate(bytes + alignment));
  if (block == nullptr) return nullptr;
  std::byte* aligned = align_up(block, alignment);
  if (aligned != block) arena_.tag_alias(aligned, aligned - block);
  return aligned;
}

void LpMemory::free_slowly(void* pointer) {
  if (arena_.kind_of(pointer) == Arena::Kind::alias) {
    Arena::erase_tag(pointer);
    pointer = Arena::resolve_alias(pointer);
  }
  Source source{*this};
  switch (arena_.kind_of(pointer)) {
    case Arena::Kind::block:
      return arena_.free(pointer, source);
    case Arena::Kind::foreign:
      // Such a segment starts a page; anything else is an overwritten tag.
      if (reinterpret_cast<std::uintptr_t>(segment_of_large(pointer)) % kPageBytes != 0) bad_pointer();
      Arena::erase_tag(pointer);
      return source.release(segment_of_large(pointer)->contents().data());
    default:
      bad_pointer();
  }
}

std::size_t LpMemory::usable_bytes(void* pointer) const {
  std::size_t offset = 0;
  if (arena_.kind_of(pointer) == Arena::Kind::alias) {
    std::byte* block = Arena::resolve_alias(pointer);
    offset = static_cast<std::byte*>(pointer) - block;
    pointer = block;
  }
  switch (arena_.kind_of(pointer)) {
    case Arena::Kind::block:
      return Arena::usable_bytes(pointer) - offset;
    case Arena::Kind::foreign:
      return segment_of_large(pointer)->contents().size() - kTagBytes - offset;
    default:
      bad_pointer();
  }
}

bool LpMemory::is_another_lps(void* pointer) const {
  if (arena_.kind_of(pointer) != Arena::Kind::invalid) return false;
  const auto holds = [&](ByteRange part) { return part.data() <= pointer && pointer < part.data() + part.size(); };
  for (Segment* segment = live_.first(); segment != nullptr; segment = segment->next) {
    if (holds(segment->contents())) return false;
  }
  return !holds(fixed_block_);
}

Segment* LpMemory::add_segment(std::size_t bytes) {
  std::byte* block = heap_.take(bytes);
  if (block == nullptr) return nullptr;
  auto* segment = new (block) Segment{nullptr, nullptr, bytes, last_serial_, 0};
  live_.push(segment);
  return segment;
}

}  // namespace tw::engine
