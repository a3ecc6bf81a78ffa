// LpMemory's chain of checkpoints.
#include "engine/state/lp_memory.hpp"

#include <chrono>
#include <cstring>

#include "engine/state/checkpoint.hpp"
#include "engine/state/tracking.hpp"
#include "engine/state/tracking_threshold.hpp"

namespace tw::engine {

LpMemory::~LpMemory() {
  clear();
  if (tracking_ == nullptr) return;
  heap_.services().remove_tracking(*tracking_);
  delete tracking_;
}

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

std::optional<std::size_t> LpMemory::save() {
  std::size_t copied_bytes = 0;
  Checkpoint* checkpoint = nullptr;
  if (tracking_ == nullptr)
    checkpoint = save_full(tracking_threshold_bytes(heap_.services().mode, last_serial_), copied_bytes);
  if (checkpoint == nullptr) checkpoint = save_tracked(copied_bytes);
  if (checkpoint == nullptr) return std::nullopt;
  link(*checkpoint);
  return copied_bytes;
}

CheckpointMode LpMemory::newest_method() const {
  return newest_->incremental ? tracking_->shadow.last_method() : CheckpointMode::full;
}

bool LpMemory::save_alone() {
  drop_all();
  std::size_t copied_bytes = 0;
  Checkpoint* const checkpoint = save_full(SIZE_MAX, copied_bytes);
  if (checkpoint != nullptr) link(*checkpoint);
  return checkpoint != nullptr;
}

void LpMemory::link(Checkpoint& checkpoint) {
  checkpoint.arena = arena_;
  checkpoint.serial = ++last_serial_;
  checkpoint.older = newest_;
  (newest_ != nullptr ? newest_->newer : oldest_) = &checkpoint;
  newest_ = &checkpoint;
}

/// Returns null if there is no room, or if the checkpoint would take `limit_bytes` or more.
Checkpoint* LpMemory::save_full(std::size_t limit_bytes, std::size_t& copied_bytes) {
  std::size_t bytes = Checkpoint::piece_bytes(fixed_block_.size());
  for (Segment* segment = live_.first(); segment != nullptr; segment = segment->next) {
    bytes += Checkpoint::piece_bytes(arena_.used_part(segment->contents()).size());
  }
  Checkpoint* checkpoint = bytes < limit_bytes ? Checkpoint::make(heap_, bytes, false) : nullptr;
  if (checkpoint == nullptr) return nullptr;
  std::byte* cursor = Checkpoint::append(checkpoint->pieces(), fixed_block_, fixed_block_.data());
  for (Segment* segment = live_.first(); segment != nullptr; segment = segment->next) {
    const ByteRange used = arena_.used_part(segment->contents());
    cursor = Checkpoint::append(cursor, used, used.data());
  }
  copied_bytes += bytes;
  return checkpoint;
}

Checkpoint* LpMemory::save_tracked(std::size_t& copied_bytes) {
  const CheckpointMode mode = heap_.services().mode;
  if (tracking_ == nullptr) {
    if (mode == CheckpointMode::full) return nullptr;
    if (mode == CheckpointMode::automatic && state_bytes() < kWorthTrackingBytes)
      return save_full(SIZE_MAX, copied_bytes);
    start_tracking();
  }
  // An LP without a checkpoint is run outside `enter` and `leave`.
  if (newest_ == nullptr) tracking_->shadow.lose_track();
  Checkpoint* checkpoint = tracking_->chooser ? save_chosen(copied_bytes) : tracking_->shadow.save(copied_bytes);
  if (checkpoint == nullptr) tracking_->shadow.release_if_idle();
  return checkpoint;
}

Checkpoint* LpMemory::save_chosen(std::size_t& copied_bytes) {
  using Clock = std::chrono::steady_clock;
  Shadow& shadow = tracking_->shadow;
  MethodChooser& chooser = *tracking_->chooser;
  TrackerSet& trackers = heap_.services().trackers;
  const bool timed = chooser.wants_cost();
  const Clock::time_point start = timed ? Clock::now() : Clock::time_point{};

  WriteTracker* tracker = trackers.find(chooser.method());
  shadow.use(tracker != nullptr ? *tracker : *trackers.find(CheckpointMode::diff));
  if (tracker == nullptr && chooser.is_settled()) shadow.release_if_idle();
  Checkpoint* checkpoint = tracker != nullptr ? shadow.save(copied_bytes) : save_full(SIZE_MAX, copied_bytes);
  // A log may fit where another full copy does not.
  if (checkpoint == nullptr && tracker == nullptr) checkpoint = shadow.save(copied_bytes);

  const double overhead_ns = shadow.take_overhead_ns();
  if (timed)
    chooser.record(std::chrono::duration<double, std::nano>(Clock::now() - start).count() + overhead_ns, state_bytes());
  return checkpoint;
}

void LpMemory::start_tracking() {
  StateServices& services = heap_.services();
  TrackerSet& trackers = services.trackers;
  const bool chosen = services.mode == CheckpointMode::automatic;
  WriteTracker& tracker = *trackers.find(chosen ? CheckpointMode::diff : services.mode);
  tracking_ = new Tracking{{heap_, fixed_block_, live_, tracker}, std::nullopt};
  if (chosen) {
    tracking_->chooser.emplace(trackers.find(CheckpointMode::hooks) != nullptr,
                               trackers.find(CheckpointMode::pages) != nullptr, state_bytes());
  }
  services.add_tracking(*tracking_);
}

void LpMemory::restore_newest() {
  const std::uint64_t serial = newest_->serial;
  retired_.extract([&](const Segment& segment) { return segment.died >= serial; },
                   [&](Segment* segment) { live_.push(segment); });
  live_.extract([&](const Segment& segment) { return segment.born >= serial; },
                [&](Segment* segment) { release(segment); });
  arena_ = newest_->arena;
  if (newest_->incremental) return tracking_->shadow.restore();
  if (tracking_ != nullptr) tracking_->shadow.lose_track();
  newest_->for_each_piece([](ByteRange home, const std::byte* saved) { std::memcpy(home.data(), saved, home.size()); });
}

void LpMemory::drop_newest() {
  Checkpoint* dropped = newest_;
  newest_ = dropped->older;
  (newest_ != nullptr ? newest_->newer : oldest_) = nullptr;
  if (dropped->incremental) tracking_->shadow.unwind(*dropped);
  dropped->destroy(heap_);
  after_drop();
}

void LpMemory::drop_oldest() {
  Checkpoint* dropped = oldest_;
  oldest_ = dropped->newer;
  (oldest_ != nullptr ? oldest_->older : newest_) = nullptr;
  if (dropped->incremental) tracking_->shadow.forget_oldest();
  dropped->destroy(heap_);
  after_drop();
}

void LpMemory::after_drop() {
  if (retired_.first() != nullptr) release_unheld();
  if (tracking_ == nullptr || oldest_ != nullptr) return;
  // The shadow copy is costly to make again, so it is kept while memory is plentiful.
  const MemoryBudget& budget = heap_.services().pages.budget();
  if (budget.used() > budget.limit() / 2) tracking_->shadow.release_if_idle();
}

void LpMemory::drop_all() {
  while (oldest_ != nullptr) drop_oldest();
}

void LpMemory::clear() {
  drop_all();
  if (tracking_ != nullptr) tracking_->shadow.release_if_idle();
  live_.extract([](const Segment& /*segment*/) { return true; }, [&](Segment* segment) { release(segment); });
  arena_ = {};
}

void LpMemory::enter_tracked() { tracking_->shadow.enter(); }
void LpMemory::leave_tracked() { tracking_->shadow.leave(); }

void LpMemory::retire(Segment* segment) {
  live_.remove(segment);
  if (newest_ != nullptr && newest_->serial > segment->born) {
    segment->died = last_serial_;
    retired_.push(segment);
  } else {
    release(segment);
  }
}

void LpMemory::release(Segment* segment) {
  if (tracking_ != nullptr) tracking_->shadow.forget(*segment);
  heap_.give(segment->whole());
}

void LpMemory::release_unheld() {
  retired_.extract(
      [&](const Segment& segment) {
        return oldest_ == nullptr || oldest_->serial > segment.died || newest_->serial <= segment.born;
      },
      [&](Segment* segment) { release(segment); });
}

}  // namespace tw::engine
