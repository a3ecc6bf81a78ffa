#include "engine/rollback/history.hpp"

namespace tw::engine {

void History::grow(Account& account) {
  const std::size_t capacity = events_.capacity();
  events_.reserve(std::max<std::size_t>(2 * capacity, 1));
  account.charge((events_.capacity() - capacity) * sizeof(Event));
}

void History::undo_last() {
  events_.pop_back();
  if (!checkpoints_.empty() && checkpoints_.back() > events_.size()) {
    checkpoints_.pop_back();
    newest_checkpoint_ = checkpoints_.empty() ? 0 : checkpoints_.back();
    memory_->drop_newest();
  }
  // With no checkpoint at all, the event found no room for the first, and never ran.
  if (checkpoints_.empty() || stale_) return;
  stale_ = true;
  interval_.note_rollback();
}

std::size_t History::restore() {
  memory_->restore_newest();
  stale_ = false;
  return events_.size() - checkpoints_.back();
}

std::optional<std::size_t> History::checkpoint() {
  const std::optional<std::size_t> bytes = memory_->save();
  state_bytes_ = memory_->state_bytes();
  if (!bytes) return std::nullopt;
  checkpoints_.push_back(static_cast<std::uint32_t>(events_.size() - 1));
  newest_checkpoint_ = checkpoints_.back();
  payload_bytes_since_checkpoint_ = 0;
  return bytes;
}

void History::collect(const Key& committed_below, Account& account) {
  std::size_t base = 0;
  while (base + 1 < checkpoints_.size() && events_[checkpoints_[base + 1] - 1].key < committed_below) {
    memory_->drop_oldest();
    ++base;
  }
  if (base == 0) return;
  const std::uint32_t fossils = checkpoints_[base];
  checkpoints_.erase(checkpoints_.begin(), checkpoints_.begin() + static_cast<std::ptrdiff_t>(base));
  for (std::uint32_t& checkpoint : checkpoints_) checkpoint -= fossils;
  newest_checkpoint_ -= fossils;
  drop_first_events(fossils, account);
}

void History::forget(Account& account) {
  memory_->drop_all();
  drop_first_events(events_.size(), account);
  account.release(events_.capacity() * sizeof(Event));
  events_ = std::vector<Event>{};
  checkpoints_ = std::vector<std::uint32_t>{};
  stale_ = false;
}

void History::drop_first_events(std::size_t count, Account& account) {
  for (const Event& event : std::span{events_}.first(count)) release_payload(event, account);
  events_.erase(events_.begin(), events_.begin() + static_cast<std::ptrdiff_t>(count));
}

}  // namespace tw::engine
