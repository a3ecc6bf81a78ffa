#include "engine/state/arena.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "preempt/thread_state.hpp"

namespace tw::engine {
namespace {

/// Not a multiple of 16, so the room left never falls to 0 by use, and 0 can mean that the lists are disabled.
constexpr std::uint32_t kQuickRoomBytes = 16392;
constexpr int kHolesWithoutTable = 3;
constexpr std::size_t kRoomyBytes = 1024;
constexpr std::uint64_t kShrinkingBytes = std::uint64_t{64} << 10;
constexpr int kFitAttempts = 8;

[[noreturn]] void corrupt() { preempt::fail("the LP's heap is corrupt: a write past a block, or to a freed one"); }

/// Two bins for each power of two, from 32 bytes.
std::size_t bin_for(std::uint32_t size, std::size_t bins) {
  const std::size_t power = std::bit_width(size) - 1;
  return std::min(2 * (power - 5) + ((size >> (power - 1)) & 1), bins - 1);
}

std::uint64_t& word_before(void* address) { return static_cast<std::uint64_t*>(address)[-1]; }

}  // namespace

void* Arena::allocate(std::size_t bytes, SegmentSource& source) {
  if (void* pointer = try_reuse<true>(bytes)) return pointer;
  if (!has_table()) {
    make_table_if_due(source);
  } else {
    put(table()->freed_bytes, std::uint64_t{0});
    if (table()->quick_room_bytes == 0) flush_quick(source);
  }
  return allocate_block(block_size(bytes), source);
}

void Arena::free(void* pointer, SegmentSource& source) {
  Block* block = block_of(pointer);
  if (has_table() && table()->quick_room_bytes != 0) {
    if (try_keep<true>(pointer)) return;
    put(table()->freed_bytes, table()->freed_bytes + size_of(block));
    if (size_of(block) <= kMaxQuickBytes || table()->freed_bytes > kShrinkingBytes) {
      // A container is shrinking. The lists stay disabled until the next allocation, so that they pin no segment.
      flush_quick(source);
      put(table()->quick_room_bytes, 0U);
    }
  }
  coalesce(block, source);
}

Arena::Kind Arena::kind_of(void* pointer) const {
  if (reinterpret_cast<std::uintptr_t>(pointer) % kAlignment != 0) return Kind::invalid;
  const Block* block = block_of(pointer);
  if (!is_sealed(block)) return Kind::invalid;
  switch (block->tag.word & (kUsed | kQuick)) {
    case kUsed:
      return size_of(block) == 0 ? Kind::foreign : Kind::block;
    case kQuick:
      return Kind::alias;
    default:
      return Kind::invalid;
  }
}

void Arena::tag_alias(void* pointer, std::size_t offset) {
  write_tag(block_of(pointer), kQuick);
  put(word_before(block_of(pointer)), std::uint64_t{offset});
}

std::byte* Arena::resolve_alias(void* pointer) { return bytes_of(pointer) - word_before(block_of(pointer)); }

void Arena::check_free(const Block* block) const {
  if (!is_sealed(block) || (block->tag.word & (kUsed | kQuick)) != 0 || size_of(block) < kMinBlockBytes) corrupt();
}

void Arena::link(Block* block, std::uint32_t size, std::uint32_t first) {
  Block** head = &holes_;
  if (has_table()) {
    const std::size_t bin = bin_for(size, kBins);
    put(table()->occupied, table()->occupied | (1U << bin));
    head = &table()->bins[bin];
  }
  write_tag(block, size | first);
  put(word_before(bytes_of(block) + size), std::uint64_t{size});
  put(block->next, *head);
  put(block->back, head);
  if (*head != nullptr) put((*head)->back, &block->next);
  put(*head, block);
}

void Arena::unlink(Block* block) {
  check_free(block);
  // Checked before they are written through, so that a write to a freed block cannot reach beyond this LP.
  if (*block->back != block || (block->next != nullptr && block->next->back != &block->next)) corrupt();
  put(*block->back, block->next);
  if (block->next != nullptr) put(block->next->back, block->back);
}

Arena::Block* Arena::find_hole(std::uint32_t size) {
  const std::size_t bin = bin_for(size, kBins);
  Block* block = has_table() ? table()->bins[bin] : holes_;
  for (int attempt = 0; block != nullptr && attempt < kFitAttempts; ++attempt, block = block->next) {
    check_free(block);
    if (size_of(block) >= size) return block;
  }
  if (!has_table()) return nullptr;
  for (std::uint32_t larger = table()->occupied & (~1U << bin); larger != 0; larger &= larger - 1) {
    const std::size_t candidate = std::countr_zero(larger);
    if (candidate >= kBins) corrupt();
    if (table()->bins[candidate] != nullptr) return table()->bins[candidate];
    put(table()->occupied, table()->occupied & ~(1U << candidate));
  }
  return nullptr;
}

void* Arena::cut(std::uint32_t size) {
  Block* block = find_hole(size);
  if (block != nullptr) {
    unlink(block);
    const std::uint32_t rest = size_of(block) - size;
    if (rest >= kMinBlockBytes) {
      link(block_at(bytes_of(block) + size), rest, 0);
    } else {
      size += rest;
      Block* next = block_at(bytes_of(block) + size);
      put(next->tag.word, next->tag.word & ~kAfterFree);
    }
    put(block->tag.word, size | kUsed | (block->tag.word & kFirst));
    return &block->next;
  }
  if (size > room_bytes_) return nullptr;
  block = block_at(top_);
  write_tag(block, size | kUsed | top_flags_);
  top_ += size;
  room_bytes_ -= size;
  top_flags_ = 0;
  return &block->next;
}

void* Arena::allocate_block(std::uint32_t size, SegmentSource& source) {
  if (void* pointer = cut(size)) return pointer;
  if (has_table()) {
    flush_quick(source);
    if (void* pointer = cut(size)) return pointer;
  }
  return grow(size, source) ? cut(size) : nullptr;
}

void Arena::coalesce(Block* block, SegmentSource& source) {
  std::uint32_t size = size_of(block);
  std::uint32_t flags = block->tag.word;
  Block* next = block_at(bytes_of(block) + size);
  if (bytes_of(next) != top_ && !is_sealed(next)) corrupt();
  put(block->tag, Tag{});
  if ((flags & kAfterFree) != 0) {
    const std::uint64_t before = word_before(block);
    block = block_at(bytes_of(block) - before);
    if (size_of(block) != before) corrupt();
    unlink(block);
    size += size_of(block);
    flags = block->tag.word;
  }
  if (bytes_of(next) == top_) {
    top_ = bytes_of(block);
    room_bytes_ += size;
    top_flags_ = flags & kFirst;
    return;
  }
  if ((next->tag.word & kUsed) == 0) {
    unlink(next);
    size += size_of(next);
    next = block_at(bytes_of(block) + size);
  }
  if ((flags & kFirst) != 0 && size_of(next) == 0) {
    source.release(bytes_of(block));
    return;
  }
  put(next->tag.word, next->tag.word | kAfterFree);
  link(block, size, flags & kFirst);
}

void Arena::flush_quick(SegmentSource& source) {
  if (table()->quick_room_bytes == kQuickRoomBytes) return;
  std::uint32_t size = kMinBlockBytes;
  for (Block*& head : table()->quick) {
    while (Block* block = head) {
      if (!is_quick(block, size)) corrupt();
      put(head, block->next);
      coalesce(block, source);
    }
    size += kAlignment;
  }
  put(table()->quick_room_bytes, kQuickRoomBytes);
}

void Arena::make_table_if_due(SegmentSource& source) {
  const Block* hole = holes_;
  for (int count = 0; !roomy_ && hole != nullptr && count < kHolesWithoutTable; ++count) hole = hole->next;
  if (hole == nullptr) return;
  auto* fresh = static_cast<Table*>(allocate_block(block_size(sizeof(Table)), source));
  if (fresh == nullptr) return;
  put(*fresh, Table{kQuickRoomBytes, 0, 0, {}, {}});
  Block* block = holes_;
  holes_ = block_at(fresh);
  while (block != nullptr) {
    check_free(block);
    Block* next = block->next;
    link(block, size_of(block), block->tag.word & kFirst);
    block = next;
  }
}

bool Arena::grow(std::uint32_t size, SegmentSource& source) {
  const ByteRange segment = source.grow(size + sizeof(Tag));
  if (segment.empty()) return false;
  if (top_flags_ == kFirst) {
    source.release(top_);
  } else if (room_bytes_ >= kMinBlockBytes) {
    link(block_at(top_), room_bytes_, 0);
    write_tag(block_at(top_ + room_bytes_), kUsed | kQuick | kAfterFree);
  } else if (top_ != nullptr) {
    // A retired segment ends with a used block of no size.
    write_tag(block_at(top_), kUsed | kQuick);
  }
  top_ = segment.data();
  room_bytes_ = segment.size() - sizeof(Tag);
  top_flags_ = kFirst;
  // A first segment fits its one block exactly, so its size says nothing about the arena's growth.
  roomy_ = roomy_ || (segment.size() >= kRoomyBytes && segment.size() > 2 * size);
  return true;
}

}  // namespace tw::engine
