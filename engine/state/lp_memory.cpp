// LpMemory's chain of checkpoints.
#include "engine/state/lp_memory.hpp"

#include <cstring>

#include "engine/state/checkpoint.hpp"

namespace tw::engine {

LpMemory::~LpMemory() { clear(); }

void LpMemory::operator delete(LpMemory* memory, std::destroying_delete_t /*tag*/) {
  GroupHeap& heap = memory->heap_;
  memory->~LpMemory();
  heap.give({reinterpret_cast<std::byte*>(memory), sizeof(LpMemory)});
}

std::size_t LpMemory::state_bytes() const {
  std::size_t bytes = fixed_block_.size();
  for (Segment* segment = live_.first(); segment != nullptr; segment = segment->next) {
    bytes += arena_.used_part(segment->contents()).size();
  }
  return bytes;
}

std::size_t LpMemory::save() {
  Checkpoint* checkpoint = save_full();
  if (checkpoint == nullptr) return 0;
  checkpoint->arena = arena_;
  checkpoint->serial = ++last_serial_;
  checkpoint->older = newest_;
  (newest_ != nullptr ? newest_->newer : oldest_) = checkpoint;
  newest_ = checkpoint;
  return checkpoint->bytes - sizeof(Checkpoint) + 1;
}

Checkpoint* LpMemory::save_full() {
  std::size_t bytes = Checkpoint::piece_bytes(fixed_block_.size());
  for (Segment* segment = live_.first(); segment != nullptr; segment = segment->next) {
    bytes += Checkpoint::piece_bytes(arena_.used_part(segment->contents()).size());
  }
  Checkpoint* checkpoint = Checkpoint::make(heap_, bytes, false);
  if (checkpoint == nullptr) return nullptr;
  std::byte* cursor = Checkpoint::append(checkpoint->pieces(), fixed_block_, fixed_block_.data());
  for (Segment* segment = live_.first(); segment != nullptr; segment = segment->next) {
    const ByteRange used = arena_.used_part(segment->contents());
    cursor = Checkpoint::append(cursor, used, used.data());
  }
  return checkpoint;
}

void LpMemory::restore_newest() {
  const std::uint64_t serial = newest_->serial;
  retired_.extract([&](const Segment& segment) { return segment.died >= serial; },
                   [&](Segment* segment) { live_.push(segment); });
  live_.extract([&](const Segment& segment) { return segment.born >= serial; },
                [&](Segment* segment) { release(segment); });
  arena_ = newest_->arena;
  newest_->for_each_piece([](ByteRange home, const std::byte* saved) { std::memcpy(home.data(), saved, home.size()); });
}

void LpMemory::drop_newest() {
  Checkpoint* dropped = newest_;
  newest_ = dropped->older;
  (newest_ != nullptr ? newest_->newer : oldest_) = nullptr;
  dropped->destroy(heap_);
  if (retired_.first() != nullptr) release_unheld();
}

void LpMemory::drop_oldest() {
  Checkpoint* dropped = oldest_;
  oldest_ = dropped->newer;
  (oldest_ != nullptr ? oldest_->older : newest_) = nullptr;
  dropped->destroy(heap_);
  if (retired_.first() != nullptr) release_unheld();
}

void LpMemory::drop_all() {
  while (oldest_ != nullptr) drop_oldest();
}

void LpMemory::clear() {
  drop_all();
  live_.extract([](const Segment& /*segment*/) { return true; }, [&](Segment* segment) { release(segment); });
  arena_ = {};
}

void LpMemory::enter() {}
void LpMemory::leave() {}
void record_store(StoreSink&, std::uintptr_t, std::size_t) {}

void LpMemory::retire(Segment* segment) {
  live_.remove(segment);
  if (newest_ != nullptr && newest_->serial > segment->born) {
    segment->died = last_serial_;
    retired_.push(segment);
  } else {
    release(segment);
  }
}

void LpMemory::release(Segment* segment) { heap_.give(segment->whole()); }

void LpMemory::release_unheld() {
  retired_.extract(
      [&](const Segment& segment) {
        return oldest_ == nullptr || oldest_->serial > segment.died || newest_->serial <= segment.born;
      },
      [&](Segment* segment) { release(segment); });
}

}  // namespace tw::engine
