// An allocator whose whole state is this object and the bytes of its segments, so that copying them checkpoints it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "engine/host/prefetch.hpp"
#include "engine/host/sizes.hpp"
#include "engine/state/store_sink.hpp"

namespace tw::engine {

/// Where an arena's segments come from. A segment starts 8 bytes before a multiple of 16, and ends on one.
class SegmentSource {
 public:
  virtual ~SegmentSource() = default;
  /// At least `bytes`, and under 4 GiB; empty if there is no room.
  virtual ByteRange grow(std::size_t bytes) = 0;
  /// The segment that starts here holds no block any more.
  virtual void release(std::byte* start) = 0;
};

/// Boundary tags with immediate coalescing, behind a few short lists of recently freed blocks, one for each small
/// size. New blocks are cut from the top of the current segment. The lists are made only once an arena has several
/// holes or a few KiB, so that a small one costs 8 bytes a block. An arena must stay at one address.
class Arena {
 public:
  static constexpr std::size_t kAlignment = 16;

  /// The word before every pointer that the arena gives out.
  struct Tag {
    std::uint32_t word;
    /// Depends on the tag's address and the arena's, so it tells this arena's blocks from all else.
    std::uint32_t seal;
  };
  enum class Kind { invalid, block, foreign, alias };

  /// Null unless a recently freed block of this size is at hand. The caller says whether stores may be hooked, which
  /// keeps that question, and any call, off the usual path.
  template <bool kHooked>
  void* try_reuse(std::size_t bytes) {
    if (bytes > kMaxQuickBytes - sizeof(Tag) || !has_table()) return nullptr;
    const std::uint32_t size = block_size(bytes);
    Table& lists = *table();
    Block*& head = lists.quick[size / kAlignment - 2];
    Block* block = head;
    if (block == nullptr || !is_quick(block, size)) return nullptr;
    put<kHooked>(head, block->next);
    put<kHooked>(lists.quick_room_bytes, lists.quick_room_bytes + size);
    put<kHooked>(block->tag.word, block->tag.word & ~kQuick);
    return &block->next;
  }

  /// False, with nothing done, unless this is a small live block and the lists have room for it.
  template <bool kHooked>
  bool try_keep(void* pointer) {
    if (!has_table() || reinterpret_cast<std::uintptr_t>(pointer) % kAlignment != 0) return false;
    Table& lists = *table();
    Block* block = block_of(pointer);
    const std::uint32_t size = size_of(block);
    if (!is_sealed(block) || (block->tag.word & (kUsed | kQuick)) != kUsed ||
        size - kMinBlockBytes > kMaxQuickBytes - kMinBlockBytes || size > lists.quick_room_bytes) {
      return false;
    }
    Block*& head = lists.quick[size / kAlignment - 2];
    put<kHooked>(block->tag.word, block->tag.word | kQuick);
    put<kHooked>(block->next, head);
    put<kHooked>(head, block);
    put<kHooked>(lists.quick_room_bytes, lists.quick_room_bytes - size);
    return true;
  }

  /// Asks for the lists of the commonest sizes.
  void prefetch_lists() const { prefetch(holes_, offsetof(Table, quick) + 6 * sizeof(Block*)); }

  /// `bytes` is under 1 GiB. Null if the source has no room. Fails the event if it finds the arena corrupt, as does
  /// `free`.
  void* allocate(std::size_t bytes, SegmentSource& source);
  /// For a pointer of `Kind::block`.
  void free(void* pointer, SegmentSource& source);
  [[nodiscard]] static std::size_t usable_bytes(void* pointer) { return size_of(block_of(pointer)) - sizeof(Tag); }

  /// The 8 bytes before `pointer` must be readable.
  [[nodiscard]] Kind kind_of(void* pointer) const;
  /// Tags memory that the caller manages itself.
  void tag_foreign(void* pointer) { write_tag(block_of(pointer), kUsed); }
  /// Tags a pointer into a live allocation, which starts `offset` bytes earlier.
  void tag_alias(void* pointer, std::size_t offset);
  [[nodiscard]] static std::byte* resolve_alias(void* pointer);
  static void erase_tag(void* pointer) { put(block_of(pointer)->tag, Tag{}); }

  /// The part of a segment that holds anything.
  [[nodiscard]] ByteRange used_part(ByteRange segment) const {
    const bool current = top_ >= segment.data() && top_ < segment.data() + segment.size();
    return current ? ByteRange{segment.data(), top_} : segment;
  }

 private:
  /// `next` and `back` overlay the payload. A free block ends with its size.
  struct Block {
    Tag tag;
    Block* next;
    Block** back;
  };

  static constexpr std::uint32_t kUsed = 1;
  static constexpr std::uint32_t kAfterFree = 2;
  static constexpr std::uint32_t kFirst = 4;
  /// With kUsed, the block is on a quick list; without, the tag is an alias.
  static constexpr std::uint32_t kQuick = 8;
  static constexpr std::uint32_t kFlags = 15;
  static constexpr std::uint32_t kMinBlockBytes = 32;
  static constexpr std::uint32_t kMaxQuickBytes = 272;
  static constexpr std::size_t kBins = 22;

  struct Table {
    std::uint32_t quick_room_bytes;
    /// A bin whose bit is clear is empty.
    std::uint32_t occupied;
    /// Coalesced since the last allocation that the quick lists could not serve.
    std::uint64_t freed_bytes;
    std::array<Block*, kMaxQuickBytes / kAlignment - 1> quick;
    std::array<Block*, kBins> bins;
  };

  template <bool kHooked = true, class T>
  static void put(T& field, T value) {
    if constexpr (kHooked) note_store(&field, sizeof(T));
    field = value;
  }
  static std::byte* bytes_of(void* pointer) { return static_cast<std::byte*>(pointer); }
  static Block* block_at(void* address) { return static_cast<Block*>(address); }
  static Block* block_of(void* pointer) { return block_at(bytes_of(pointer) - sizeof(Tag)); }
  static std::uint32_t size_of(const Block* block) { return block->tag.word & ~kFlags; }
  static std::uint32_t block_size(std::size_t bytes) {
    return bytes <= kMinBlockBytes - sizeof(Tag) ? kMinBlockBytes : round_up(bytes + sizeof(Tag), kAlignment);
  }

  [[nodiscard]] std::uint32_t seal_for(const Block* block) const {
    const auto mixed = reinterpret_cast<std::uintptr_t>(block) + (reinterpret_cast<std::uintptr_t>(this) << 17);
    return (mixed * 0x9e3779b97f4a7c15U) >> 32;
  }
  [[nodiscard]] bool is_sealed(const Block* block) const { return block->tag.seal == seal_for(block); }
  [[nodiscard]] bool is_quick(const Block* block, std::uint32_t size) const {
    return is_sealed(block) && (block->tag.word & ~(kAfterFree | kFirst)) == (size | kUsed | kQuick);
  }
  void write_tag(Block* block, std::uint32_t word) { put(block->tag, Tag{word, seal_for(block)}); }

  // Blocks lie 8 bytes off the alignment and the table on it, which tells what `holes_` points to.
  [[nodiscard]] bool has_table() const {
    return holes_ != nullptr && reinterpret_cast<std::uintptr_t>(holes_) % kAlignment == 0;
  }
  [[nodiscard]] Table* table() const { return reinterpret_cast<Table*>(holes_); }

  void check_free(const Block* block) const;
  void link(Block* block, std::uint32_t size, std::uint32_t first);
  void unlink(Block* block);
  Block* find_hole(std::uint32_t size);
  void* cut(std::uint32_t size);
  void coalesce(Block* block, SegmentSource& source);
  void flush_quick(SegmentSource& source);
  void make_table_if_due(SegmentSource& source);
  bool grow(std::uint32_t size, SegmentSource& source);
  void* allocate_block(std::uint32_t size, SegmentSource& source);

  std::byte* top_ = nullptr;
  std::uint32_t room_bytes_ = 0;
  /// kFirst while the current segment is empty.
  std::uint16_t top_flags_ = 0;
  /// The arena is large enough that a table would add little.
  bool roomy_ = false;
  /// The one list of free blocks, or the table.
  Block* holes_ = nullptr;
};

}  // namespace tw::engine
