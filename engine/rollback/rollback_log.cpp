#include "engine/rollback/rollback_log.hpp"

#include <algorithm>

namespace tw::engine {

static_assert(offsetof(Sent, destination) == offsetof(Event, destination) &&
                  offsetof(Sent, incarnation) == offsetof(Event, incarnation),
              "a Sent is the start of an Event");

RollbackLog::~RollbackLog() {
  for (std::uint64_t place = log_.tail(); place != log_.head(); place += log_.at(place).bytes) {
    LogEntry& entry = log_.at(place);
    if ((entry.flags & LogEntry::kUndone) != 0) continue;
    if ((entry.flags & LogEntry::kInHistory) == 0) release_payload(entry.event, account_);
    release_record(entry);
  }
}

std::size_t RollbackLog::log_extras(LogEntry& entry, const EventExtras& extras) {
  if (extras.text.size() > UINT32_MAX) throw std::length_error("an event may write at most 4 GiB of text");
  entry.text_bytes = static_cast<std::uint32_t>(extras.text.size());
  // Much text may commit at once, and is then in several buffers on its way out, each with room to grow.
  constexpr std::size_t kCopiesOfText = 8;
  hold(entry, extras.sent_blob_bytes + kCopiesOfText * extras.text.size());

  std::size_t inline_bytes = (entry.record_bytes() + 15) / 16 * 16;
  if (inline_bytes > LogEntry::kMaxRecordBytes) {
    const auto* const spilled = new std::byte[entry.record_bytes()];
    std::memcpy(entry.record(), &spilled, sizeof spilled);
    entry.flags |= LogEntry::kSpilled;
    account_.charge(entry.record_bytes());
    hold(entry, entry.record_bytes());
    inline_bytes = 16;
  }
  if (entry.text_bytes != 0) {
    std::ranges::copy(extras.text, entry.text().begin());
    // Text that was undone stays in the index until GVT passes it, which may be never.
    if (text_.size() > 2 * log_.size()) text_.keep_only([&](std::uint64_t place) { return is_live(place); });
    text_.add(entry.event.key, log_.head());
  }
  return inline_bytes;
}

void RollbackLog::release_record(LogEntry& entry) {
  held_kib_ -= entry.held_kib;
  if ((entry.flags & LogEntry::kSpilled) == 0) return;
  account_.release(entry.record_bytes());
  delete[] entry.record();
}

void RollbackLog::log_inert(const Event& message) {
  open(message).flags = LogEntry::kInert;
  close_empty(lps_.record(message.destination));
}

bool RollbackLog::has_processed_twin_of(const Event& anti_message) const {
  const Key key = anti_message.key.as(Kind::event);
  for (std::uint64_t place = lps_.record(anti_message.destination).last_entry; place >= log_.tail();) {
    const LogEntry& entry = log_.at(place);
    if (entry.event.key < key) break;
    if (entry.event.key == key && entry.event.incarnation == anti_message.incarnation) return true;
    place = entry.previous;
  }
  return false;
}

void RollbackLog::roll_back(LpId id, const Key& from) {
  LpRecord& lp = lps_.record(id);
  while (lp.last_entry >= log_.tail() && from <= log_.at(lp.last_entry).event.key) undo(log_.at(lp.last_entry), lp);
  lp.last_time = lp.last_entry >= log_.tail() ? log_.at(lp.last_entry).event.key.time : LpRecord::kNoEvent;
  ++lp.incarnation;
}

void RollbackLog::undo(LogEntry& entry, LpRecord& lp) {
  for (const Sent& sent : entry.sends()) {
    Event anti{sent.key.as(Kind::anti_message), sent.destination, sent.incarnation, 0, 0, {}};
    if (sent.key.kind() == Kind::cancellation) {
      anti.key = sent.key.as(Kind::anti_cancellation);
      stamp_cancellation(anti, entry.event.key.time);
    } else {
      ++counts_.revoked;
    }
    router_.route(anti);
  }

  const LpId id = entry.event.destination;
  if ((entry.flags & LogEntry::kInHistory) != 0) {
    histories_.of(id).undo_last();
  } else if ((entry.flags & LogEntry::kInert) == 0) {
    // The LP had no history before this event, so all that it has allocated since goes too.
    if (lp.has_history) histories_.close(id);
    copy_state(lp.state, entry.state(), entry.state_bytes());
  }
  pending_.push(entry.event);
  release_record(entry);
  ++undone_;
  undone_ns_ += entry.work_ns;
  entry.flags = LogEntry::kUndone;
  lp.last_entry = entry.previous;
}

void RollbackLog::commit(const Key& bound) {
  text_.take_below(bound, [&](std::uint64_t place) {
    if (is_live(place)) totals_.output.append(log_.at(place).text(), log_.at(place).event.key);
  });
  while (log_.size() != 0) {
    LogEntry& entry = log_.at(log_.tail());
    if ((entry.flags & LogEntry::kUndone) == 0) {
      if (entry.event.key.time >= bound.time && bound <= entry.event.key) break;
      if ((entry.flags & LogEntry::kInert) == 0) totals_.commit(entry.event);
      const std::uint32_t rest = entry.work_ns | entry.held_kib | entry.effect_count | entry.text_bytes | entry.flags;
      if (rest != 0 || entry.event.size == Event::kBlob) commit_rest(entry, bound);
    }
    log_.drop_oldest(entry.bytes);
  }
}

void RollbackLog::commit_rest(LogEntry& entry, const Key& bound) {
  const LpId id = entry.event.destination;
  totals_.apply(entry.effects(), entry.event.key.time);
  if (entry.work_ns != 0) {
    lps_.add_work(id, entry.work_ns);
    sampler_.add_work(id, entry.event.key.time, entry.work_ns);
  }
  if ((entry.flags & LogEntry::kInHistory) == 0) release_payload(entry.event, account_);
  if ((entry.flags & LogEntry::kCheckpointed) != 0) histories_.of(id).collect(bound, account_);
  release_record(entry);
}

void RollbackLog::cut(const Key& bound) {
  for (commit(bound); log_.size() != 0; commit(bound)) roll_back(oldest().destination, bound);
  log_.shrink();
  text_ = {};
}

}  // namespace tw::engine
