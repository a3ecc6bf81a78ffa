// An event as the engine holds it: one cache line, passed by value.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <tw/types.hpp>

namespace tw::detail {

inline constexpr std::size_t kMaxEventBytes = std::size_t{16} << 20;
inline constexpr std::size_t kInlineEventBytes = 28;

/// What a queued message means for the event whose key it bears. Those that revoke sort first, so that the head
/// of a queue, and GVT, reach an event only after everything that could revoke it.
enum class Kind : std::uint8_t { anti_message, anti_cancellation, cancellation, event };
inline constexpr int kKindBits = 2;

/// The total order of events.
struct Key {
  Time time;
  std::uint32_t depth;
  LpId sender;
  std::uint64_t serial_and_kind;

  static constexpr std::uint64_t pack(std::uint64_t serial, Kind kind) {
    return serial << kKindBits | static_cast<std::uint64_t>(kind);
  }
  [[nodiscard]] constexpr std::uint64_t serial() const { return serial_and_kind >> kKindBits; }
  [[nodiscard]] constexpr Kind kind() const { return static_cast<Kind>(serial_and_kind & ((1U << kKindBits) - 1)); }
  [[nodiscard]] constexpr Key as(Kind other) const { return {time, depth, sender, pack(serial(), other)}; }

  friend constexpr bool operator==(const Key&, const Key&) = default;
  friend constexpr bool operator<(const Key& a, const Key& b) {
    if (a.time != b.time) return a.time < b.time;
    if (a.depth != b.depth) return a.depth < b.depth;
    if (a.sender != b.sender) return a.sender < b.sender;
    return a.serial_and_kind < b.serial_and_kind;
  }
  friend constexpr bool operator<=(const Key& a, const Key& b) { return !(b < a); }
};

struct alignas(16) Event {
  /// The value of `size` that says `payload` holds a pointer to a longer one.
  static constexpr std::uint16_t kBlob = UINT16_MAX;

  Key key;
  LpId destination;
  /// How often the sender had rolled back. It tells a re-sent event from a twin that is still being cancelled.
  std::uint32_t incarnation;
  std::uint16_t type;
  std::uint16_t size;
  std::array<std::byte, kInlineEventBytes> payload;
};
static_assert(sizeof(Event) == 64);

/// The engine copies an event 16 bytes at a time, right after it is written. A load that spans several narrower
/// stores must wait for them to reach the cache, which would double the cost of a short event.
inline void write_quarter(Event& event, std::size_t quarter, std::uint64_t low, std::uint64_t high) {
  using Quarter [[gnu::vector_size(16), gnu::may_alias]] = std::uint64_t;
  reinterpret_cast<Quarter*>(&event)[quarter] = Quarter{low, high};
}

inline void write_head(Event& event, const Key& key, LpId destination, std::uint32_t incarnation) {
  write_quarter(event, 0, std::bit_cast<std::uint64_t>(key.time), key.depth | std::uint64_t{key.sender} << 32);
  write_quarter(event, 1, key.serial_and_kind, destination | std::uint64_t{incarnation} << 32);
}

// An event's padding is copied with it, though nothing has set it.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
/// Four bytes of a payload, filled up with zeros past its end.
template <std::size_t Size, std::size_t Offset>
std::uint64_t read_lane(const void* payload) {
  std::uint32_t lane = 0;
  if constexpr (Offset < Size) {
    std::memcpy(&lane, static_cast<const std::byte*>(payload) + Offset, Size - Offset < 4 ? Size - Offset : 4);
    // The compiler now takes the lane for some fixed value, so unset bytes cannot spoil the lane beside it.
    asm("" : "+r"(lane));
  }
  return lane;
}
#pragma GCC diagnostic pop

/// The words are put together in registers. The payload starts in the middle of one, so a copy through memory would
/// make the loads span stores.
template <std::size_t Size>
void write_tail(Event& event, std::uint16_t type, const void* payload) {
  write_quarter(event, 2, type | std::uint64_t{Size} << 16 | read_lane<Size, 0>(payload) << 32,
                read_lane<Size, 4>(payload) | read_lane<Size, 8>(payload) << 32);
  if constexpr (Size > 12) {
    write_quarter(event, 3, read_lane<Size, 12>(payload) | read_lane<Size, 16>(payload) << 32,
                  read_lane<Size, 20>(payload) | read_lane<Size, 24>(payload) << 32);
  }
}

/// Phase p gives an event a depth of at least p << kPhaseShift.
inline constexpr int kPhaseShift = 24;

/// A change to a statistic, held back until its event commits.
struct Effect {
  /// The first two go to the counter or tally `index`, and the rest to one period of the track `index`.
  enum class Kind : std::uint16_t { count, observation, period_count, period_observation, period_bin, period_change };

  std::uint32_t index;
  Kind kind;
  std::uint16_t period;
  union {
    std::int64_t amount;
    double value;
  };
};

}  // namespace tw::detail
