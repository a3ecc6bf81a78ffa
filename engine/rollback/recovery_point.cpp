#include "engine/rollback/recovery_point.hpp"

#include <cstring>
#include <new>

namespace tw::engine {
namespace {

/// What is kept of an event beside its payload.
constexpr std::size_t kHeadBytes = offsetof(Event, size);
using PayloadSize = std::uint32_t;
/// A buffer is made this many parts too large, so that it need not be made again for each few events more.
constexpr std::size_t kSpareParts = 16;

void put(std::byte*& cursor, const void* from, std::size_t bytes) {
  std::memcpy(std::exchange(cursor, cursor + bytes), from, bytes);
}
void get(const std::byte*& cursor, void* to, std::size_t bytes) {
  std::memcpy(to, std::exchange(cursor, cursor + bytes), bytes);
}

}  // namespace

bool RecoveryPoint::save(const std::vector<IdRange>& ids, PendingSet& pending, const CommittedTotals& totals) {
  ids_ = ids;
  had_arena_.clear();
  std::size_t bytes = 0;
  bool fits = true;
  for_each_id(ids_, [&](LpId lp) {
    History* const history = histories_.find(lp);
    had_arena_.push_back(history != nullptr);
    if (history == nullptr) {
      bytes += block_bytes(lp);
    } else {
      fits = fits && history->memory().save_alone();
    }
  });
  pending.for_each([&](const Event& event) { bytes += kHeadBytes + sizeof(PayloadSize) + payload_of(event).size(); });
  if (!fits || !make_room(bytes)) return false;

  std::byte* cursor = bytes_.data();
  for_each_id(ids_, [&](LpId lp) {
    if (!lps_.record(lp).has_history) put(cursor, lps_.record(lp).state, block_bytes(lp));
  });
  pending.for_each([&](const Event& event) {
    const std::span<const std::byte> payload = payload_of(event);
    const auto size = static_cast<PayloadSize>(payload.size());
    put(cursor, &event, kHeadBytes);
    put(cursor, &size, sizeof size);
    put(cursor, payload.data(), size);
  });
  events_ = pending.size();
  totals_ = totals;
  return true;
}

bool RecoveryPoint::make_room(std::size_t bytes) {
  if (bytes <= bytes_.size()) return true;
  account_.release(std::exchange(bytes_, {}).size());
  bytes += bytes / kSpareParts;
  if (!account_.has_room_for(bytes)) return false;
  try {
    bytes_ = Mapping{bytes};
  } catch (const std::bad_alloc&) {
    return false;
  }
  account_.charge(bytes_.size());
  return true;
}

void RecoveryPoint::restore(Router& router, CommittedTotals& totals) {
  const std::byte* cursor = bytes_.data();
  auto had_arena = had_arena_.cbegin();
  for_each_id(ids_, [&](LpId lp) {
    if (*had_arena++) return histories_.of(lp).memory().restore_newest();
    if (lps_.record(lp).has_history) histories_.close(lp);
    get(cursor, lps_.record(lp).state, block_bytes(lp));
  });
  for (std::size_t left = events_; left != 0; --left) {
    Event event{};
    PayloadSize size = 0;
    get(cursor, &event, kHeadBytes);
    get(cursor, &size, sizeof size);
    set_payload(event, {std::exchange(cursor, cursor + size), size}, account_);
    router.forward(event);
  }
  router.flush(nullptr);
  totals = totals_;
}

void RecoveryPoint::drop() {
  account_.release(std::exchange(bytes_, {}).size());
  ids_ = {};
  had_arena_ = {};
  events_ = 0;
  totals_ = {};
}

}  // namespace tw::engine
