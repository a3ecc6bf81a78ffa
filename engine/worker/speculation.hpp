// A worker's uncommitted past: logging an event, rolling back, and committing.
#pragma once

#include <deque>
#include <vector>

#include "engine/output/committed_totals.hpp"
#include "engine/worker/activation.hpp"
#include "engine/worker/event_log.hpp"
#include "engine/worker/router.hpp"

namespace tw::engine {

/// Copies a multiple of 16 bytes, at least 32, without a call.
inline void copy_state(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::memcpy(to, from, 32);
  for (std::size_t at = 32; at < bytes; at += 16) {
    std::memcpy(to + at, from + at, 16);
    asm("" : "+r"(at));  // Keeps the compiler from making the loop a call of memcpy.
  }
}

class Speculation {
 public:
  Speculation(LpTable& lps, PendingSet& pending, Router& router, CommittedTotals& totals, Account& account,
              EngineCounts& counts)
      : log_(account),
        lps_(lps),
        pending_(pending),
        router_(router),
        totals_(totals),
        account_(account),
        counts_(counts) {}
  Speculation(const Speculation&) = delete;
  Speculation& operator=(const Speculation&) = delete;
  ~Speculation();

  /// Begins the entry of an event that is about to run. It is not in the log until it is closed, and the next
  /// `open` overwrites it.
  LogEntry& open(const Event& event) {
    LogEntry& entry = log_.next();
    entry.event = event;
    std::memset(&entry.work_ns, 0, sizeof(LogEntry) - offsetof(LogEntry, work_ns));
    return entry;
  }
  [[nodiscard]] LogEntry& opened() const { return log_.next(); }

  /// Closes the entry with what `activation` staged, and sends its sends.
  void close(Activation& activation, LpRecord& lp) {
    LogEntry& entry = log_.next();
    const std::span<const Event> sends = activation.sends();
    entry.send_count = static_cast<std::uint32_t>(sends.size());
    std::size_t record_bytes = sends.size() * sizeof(Sent);
    std::byte* record = entry.state() + entry.state_bytes();
    if (activation.has_extras() || record_bytes > LogEntry::kMaxRecordBytes) [[unlikely]] {
      record_bytes = log_extras(entry, activation);
      record = entry.record();
    }
    for (const Event& sent : sends) {
      std::memcpy(std::exchange(record, record + sizeof(Sent)), &sent, sizeof(Sent));
      router_.route(sent);
    }
    activation.clear_sends();
    link(entry, lp, record_bytes);
  }
  /// Closes the entry of an event that did not finish.
  void close_empty(LpRecord& lp) { link(log_.next(), lp, 0); }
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
  /// Commits, oldest first, until it meets an event that is not below `bound`.
  void commit(const Key& bound);
  /// Commits everything below `bound`, and rolls back the rest.
  void cut(const Key& bound);

  [[nodiscard]] std::size_t size() const { return log_.size(); }
  /// The event that keeps later entries from being freed. Only while there is one.
  [[nodiscard]] const Event& oldest() const { return log_.at(log_.tail()).event; }
  /// What committing everything would free.
  [[nodiscard]] std::size_t held_bytes() const { return (held_kib_ << 10) + (log_.head() - log_.tail()); }
  /// No text in the log is below this.
  [[nodiscard]] Key output_floor() const { return with_text_.empty() ? kLastKey : with_text_.front().second; }
  [[nodiscard]] std::uint64_t undone() const { return undone_; }
  [[nodiscard]] std::int64_t undone_ns() const { return undone_ns_; }

  /// Failed and stopping events that no rollback has taken back.
  void add_halt(Halt halt) { halts_.push_back(std::move(halt)); }
  [[nodiscard]] const Halt* least_halt() const;
  void clear_halts() { halts_.clear(); }

 private:
  void link(LogEntry& entry, LpRecord& lp, std::size_t record_bytes) {
    const std::size_t bytes = sizeof(LogEntry) + entry.state_bytes() + record_bytes;
    entry.bytes = static_cast<std::uint16_t>(bytes);
    entry.previous = std::exchange(lp.last_entry, log_.head());
    lp.last_time = entry.event.key.time;
    log_.append(bytes);
  }
  std::size_t log_extras(LogEntry& entry, const Activation& activation);
  void undo(LogEntry& entry, LpRecord& lp);
  void commit_rest(LogEntry& entry, const Key& bound);
  void release_record(LogEntry& entry);

  EventLog log_;
  std::size_t held_kib_ = 0;
  std::uint64_t undone_ = 0;
  std::int64_t undone_ns_ = 0;
  LpTable& lps_;
  PendingSet& pending_;
  Router& router_;
  CommittedTotals& totals_;
  Account& account_;
  EngineCounts& counts_;
  std::vector<Halt> halts_;
  /// Places and keys of entries with text, both ascending: an entry is left out once a later one has a lower key.
  std::deque<std::pair<std::uint64_t, Key>> with_text_;
};

}  // namespace tw::engine
