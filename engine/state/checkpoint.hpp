// One link of an LP's chain of checkpoints.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "engine/state/arena.hpp"
#include "engine/state/group_heap.hpp"
#include "engine/state/state_services.hpp"

namespace tw::engine {

/// Followed by its pieces: each an address, a length, and the bytes that belong there. A full checkpoint's pieces are
/// the whole state; an incremental one's are what it replaced in the LP's Shadow.
struct Checkpoint {
  Checkpoint* older;
  Checkpoint* newer;
  std::uint64_t serial;
  std::size_t bytes;
  Arena arena;
  bool incremental;

  static constexpr std::size_t piece_bytes(std::size_t length) { return sizeof(ByteRange) + round_up(length, 8); }

  /// Null if there is no room.
  static Checkpoint* make(GroupHeap& heap, std::size_t pieces_bytes, bool incremental) {
    const std::size_t total = sizeof(Checkpoint) + pieces_bytes;
    StateServices& services = heap.services();
    void* buffer = total < services.large_checkpoint_bytes ? services.buffers().take(total) : heap.take(total);
    return buffer == nullptr ? nullptr : new (buffer) Checkpoint{nullptr, nullptr, 0, total, {}, incremental};
  }

  void destroy(GroupHeap& heap) {
    StateServices& services = heap.services();
    if (bytes < services.large_checkpoint_bytes) {
      services.buffers().give(this, bytes);
    } else {
      heap.give({reinterpret_cast<std::byte*>(this), bytes});
    }
  }

  std::byte* pieces() { return reinterpret_cast<std::byte*>(this + 1); }

  /// Writes at `cursor` a piece that belongs at `home`, and returns where the next one goes.
  static std::byte* append(std::byte* cursor, ByteRange home, const std::byte* contents) {
    new (cursor) ByteRange{home};
    std::memcpy(cursor + sizeof(ByteRange), contents, home.size());
    return cursor + piece_bytes(home.size());
  }

  template <class Visit>
  void for_each_piece(Visit visit) {
    const std::byte* end = reinterpret_cast<std::byte*>(this) + bytes;
    for (const std::byte* cursor = pieces(); cursor != end;) {
      const ByteRange home = *reinterpret_cast<const ByteRange*>(cursor);
      visit(home, cursor + sizeof(ByteRange));
      cursor += piece_bytes(home.size());
    }
  }
};

}  // namespace tw::engine
