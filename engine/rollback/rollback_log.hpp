// A worker's uncommitted past: logging an event, rolling back, and committing.
#pragma once

#include <array>

#include "engine/job/profile.hpp"
#include "engine/lp/load_sampler.hpp"
#include "engine/output/committed_totals.hpp"
#include "engine/queue/router.hpp"
#include "engine/rollback/event_log.hpp"
#include "engine/rollback/history_table.hpp"
#include "engine/rollback/uncommitted_text.hpp"

namespace tw::engine {

/// Copies a multiple of 16 bytes, at least 32, without a call.
inline void copy_state(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::memcpy(to, from, 32);
  for (std::size_t at = 32; at < bytes; at += 16) {
    std::memcpy(to + at, from + at, 16);
    asm("" : "+r"(at));  // Keeps the compiler from making the loop a call of memcpy.
  }
}

/// What a handler produced, beyond effects, and sends that fit in an Event.
struct EventExtras {
  /// Whole output records.
  std::span<const std::byte> text;
  std::size_t sent_blob_bytes;
};

class RollbackLog {
 public:
  /// A copy of the open entry, with the state that follows it, kept while its event is parked.
  struct alignas(LogEntry) SavedEntry {
    std::array<std::byte, sizeof(LogEntry) + LogEntry::kMaxStateBytes> bytes;
  };

  RollbackLog(LpTable& lps, HistoryTable& histories, PendingSet& pending, Router& router, CommittedTotals& totals,
              Account& account, EngineCounts& counts, LoadSampler& sampler)
      : log_(account),
        lps_(lps),
        histories_(histories),
        pending_(pending),
        router_(router),
        totals_(totals),
        account_(account),
        counts_(counts),
        sampler_(sampler) {}
  RollbackLog(const RollbackLog&) = delete;
  RollbackLog& operator=(const RollbackLog&) = delete;
  ~RollbackLog();

  /// Begins the entry of an event that is about to run. It is not in the log until it is closed, and the next
  /// `open` overwrites it.
  LogEntry& open(const Event& event) {
    LogEntry& entry = log_.next();
    entry.event = event;
    std::memset(&entry.work_ns, 0, sizeof(LogEntry) - offsetof(LogEntry, work_ns));
    return entry;
  }
  [[nodiscard]] LogEntry& opened() const { return log_.next(); }
  void save_opened(SavedEntry& saved) const {
    std::memcpy(saved.bytes.data(), &opened(), sizeof(LogEntry) + opened().state_bytes());
  }
  void reopen(const SavedEntry& saved) {
    std::memcpy(static_cast<void*>(&opened()), saved.bytes.data(), saved.bytes.size());
  }

  /// Closes the open entry, and routes the event's sends. `extras` is null where the event has none.
  void close(LpRecord& lp, std::span<const Event> sends, std::span<const Effect> effects,
             const EventExtras* extras = nullptr) {
    LogEntry& entry = log_.next();
    entry.send_count = static_cast<std::uint32_t>(sends.size());
    entry.effect_count = static_cast<std::uint32_t>(effects.size());
    static_assert(sizeof(Sent) % alignof(LogEntry) == 0 && sizeof(Effect) % alignof(LogEntry) == 0);
    std::size_t record_bytes = sends.size() * sizeof(Sent) + effects.size_bytes();
    std::byte* record = entry.state() + entry.state_bytes();
    if (extras != nullptr || record_bytes > LogEntry::kMaxRecordBytes) [[unlikely]] {
      record_bytes = log_extras(entry, extras != nullptr ? *extras : EventExtras{});
      record = entry.record();
    }
    for (const Event& sent : sends) {
      std::memcpy(std::exchange(record, record + sizeof(Sent)), &sent, sizeof(Sent));
      router_.send(sent, entry.event.key.time);
    }
    for (const Effect& effect : effects)
      std::memcpy(std::exchange(record, record + sizeof effect), &effect, sizeof effect);
    link(entry, lp, record_bytes);
  }
  /// Closes the entry of an event that did not finish.
  void close_empty(LpRecord& lp) { link(log_.next(), lp, 0); }
  /// Logs a cancellation or a cancelled timer, so that a rollback can bring it back.
  void log_inert(const Event& message);
  /// Counts memory against the open entry until it commits.
  void hold(LogEntry& entry, std::size_t bytes) {
    entry.held_kib += static_cast<std::uint32_t>(bytes >> 10);
    held_kib_ += bytes >> 10;
  }

  /// Whether `lp` has processed an event above `key`.
  [[nodiscard]] bool has_passed(const LpRecord& lp, const Key& key) const {
    return lp.last_entry >= log_.tail() && key < log_.at(lp.last_entry).event.key;
  }
  /// Whether the event that `anti_message` cancels has been processed.
  [[nodiscard]] bool has_processed_twin_of(const Event& anti_message) const;
  /// Undoes the LP's events from `from` on: they are pending again, and their sends are cancelled.
  void roll_back(LpId id, const Key& from);
  /// Hands over all text below `bound`. Then commits and frees entries, oldest first, until one is not below it.
  void commit(const Key& bound);
  /// Commits everything below `bound`, and rolls back the rest.
  void cut(const Key& bound);

  [[nodiscard]] std::size_t size() const { return log_.size(); }
  /// The event that keeps later entries from being freed. Only while there is one.
  [[nodiscard]] const Event& oldest() const { return log_.at(log_.tail()).event; }
  /// What committing everything would free.
  [[nodiscard]] std::size_t held_bytes() const { return (held_kib_ << 10) + (log_.head() - log_.tail()); }
  /// No text in the log is below this.
  [[nodiscard]] Key output_floor() const { return text_.least(); }
  [[nodiscard]] std::uint64_t undone() const { return undone_; }
  [[nodiscard]] std::int64_t undone_ns() const { return undone_ns_; }

 private:
  void link(LogEntry& entry, LpRecord& lp, std::size_t record_bytes) {
    const std::size_t bytes = sizeof(LogEntry) + entry.state_bytes() + record_bytes;
    entry.bytes = static_cast<std::uint16_t>(bytes);
    entry.previous = std::exchange(lp.last_entry, log_.head());
    lp.last_time = entry.event.key.time;
    log_.append(bytes);
  }
  std::size_t log_extras(LogEntry& entry, const EventExtras& extras);
  [[nodiscard]] bool is_live(std::uint64_t place) const {
    return place >= log_.tail() && (log_.at(place).flags & LogEntry::kUndone) == 0;
  }
  void undo(LogEntry& entry, LpRecord& lp);
  void commit_rest(LogEntry& entry, const Key& bound);
  void release_record(LogEntry& entry);

  EventLog log_;
  std::size_t held_kib_ = 0;
  std::uint64_t undone_ = 0;
  std::int64_t undone_ns_ = 0;
  UncommittedText text_;
  LpTable& lps_;
  HistoryTable& histories_;
  PendingSet& pending_;
  Router& router_;
  CommittedTotals& totals_;
  Account& account_;
  EngineCounts& counts_;
  LoadSampler& sampler_;
};

}  // namespace tw::engine
