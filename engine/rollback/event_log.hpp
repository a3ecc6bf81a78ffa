// A worker's processed but uncommitted events, in the order in which they ran.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "engine/host/account.hpp"
#include "engine/host/mapping.hpp"
#include "engine/queue/keys.hpp"

namespace tw::engine {

/// Enough of a send or a cancellation to make its anti-message.
struct Sent {
  Key key;
  LpId destination;
  std::uint32_t incarnation;
};

/// Followed by the LP's state before the event, if that is small; then by the event's record: its sends, effects
/// and text. A long record is kept outside the log, which holds a pointer to it.
struct alignas(16) LogEntry {
  enum Flags : std::uint8_t {
    /// Rolled back: nothing in it is owned or counts.
    kUndone = 1,
    /// A cancellation or a cancelled timer, logged only so that a rollback can bring it back.
    kInert = 2,
    /// The LP's history holds the event too, and owns its payload.
    kInHistory = 4,
    kCheckpointed = 8,
    kSpilled = 16,
  };
  static constexpr std::size_t kMaxStateBytes = 320;
  static constexpr std::size_t kMaxRecordBytes = 2048;

  Event event;
  /// The place of the same LP's entry before this one.
  std::uint64_t previous;
  /// The work that this event stands for, if it was timed.
  std::uint32_t work_ns;
  /// The checkpoint and the payloads that stay in memory until it commits.
  std::uint32_t held_kib;
  std::uint32_t send_count;
  std::uint32_t effect_count;
  std::uint32_t text_bytes;
  std::uint16_t bytes;
  std::uint8_t state_units;
  std::uint8_t flags;

  [[nodiscard]] std::size_t state_bytes() const { return std::size_t{state_units} * 16; }
  [[nodiscard]] std::size_t record_bytes() const {
    return send_count * sizeof(Sent) + effect_count * sizeof(Effect) + text_bytes;
  }
  std::byte* state() { return reinterpret_cast<std::byte*>(this + 1); }
  std::byte* record() {
    std::byte* place = state() + state_bytes();
    if ((flags & kSpilled) != 0) std::memcpy(&place, state() + state_bytes(), sizeof(void*));
    return place;
  }
  std::span<Sent> sends() { return {reinterpret_cast<Sent*>(record()), send_count}; }
  std::span<Effect> effects() {
    return {reinterpret_cast<Effect*>(record() + send_count * sizeof(Sent)), effect_count};
  }
  std::span<std::byte> text() { return {record() + record_bytes() - text_bytes, text_bytes}; }
};

/// A ring addressed by places that only ever grow, so a place below the tail is known to have committed. An entry
/// that starts near the end runs on into slack, and so is always in one piece.
class EventLog {
 public:
  static constexpr std::size_t kMaxEntryBytes = sizeof(LogEntry) + LogEntry::kMaxStateBytes + LogEntry::kMaxRecordBytes;
  /// Below every place.
  static constexpr std::uint64_t kNowhere = 0;

  explicit EventLog(Account& account) : account_(account) { resize(kFirstCapacity); }
  EventLog(const EventLog&) = delete;
  EventLog& operator=(const EventLog&) = delete;
  ~EventLog() { account_.release(ring_.size()); }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::uint64_t head() const { return head_; }
  [[nodiscard]] std::uint64_t tail() const { return tail_; }
  [[nodiscard]] LogEntry& at(std::uint64_t place) const {
    return *reinterpret_cast<LogEntry*>(ring_.data() + (place & mask_));
  }

  /// Room for the next entry, which is not part of the log until `append`.
  [[nodiscard]] LogEntry& next() const { return at(head_); }
  /// Invalidates references to entries.
  void append(std::size_t bytes) {
    head_ += bytes;
    ++size_;
    if (head_ - tail_ + kMaxEntryBytes > mask_) [[unlikely]] {
      resize(2 * (mask_ + 1));
    }
  }
  void drop_oldest(std::size_t bytes) {
    tail_ += bytes;
    --size_;
  }
  /// Only while empty.
  void shrink() { resize(kFirstCapacity); }

 private:
  static constexpr std::size_t kFirstCapacity = std::size_t{16} << 10;

  void resize(std::size_t capacity);

  std::uint64_t head_ = 16;
  std::uint64_t tail_ = 16;
  std::uint64_t mask_ = 0;
  std::size_t size_ = 0;
  Mapping ring_;
  Account& account_;
};

}  // namespace tw::engine
