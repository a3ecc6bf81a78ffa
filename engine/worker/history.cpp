#include "engine/worker/history.hpp"

#include <algorithm>
#include <cmath>

#include "engine/queue/payload.hpp"

namespace tw::engine {

void History::append(const Event& event, Account& account) {
  const std::size_t capacity = events_.capacity();
  events_.push_back(event);
  if (events_.capacity() != capacity) account.charge((events_.capacity() - capacity) * sizeof(Event));
  payload_bytes_since_checkpoint_ += blob_bytes(event);
  ++recent_events_;
}

void History::undo_last() {
  events_.pop_back();
  if (!checkpoints_.empty() && checkpoints_.back() > events_.size()) {
    checkpoints_.pop_back();
    memory_->drop_newest();
  }
  // With no checkpoint at all, the event found no room for the first, and never ran.
  if (checkpoints_.empty() || stale_) return;
  stale_ = true;
  ++recent_rollbacks_;
}

std::size_t History::restore() {
  memory_->restore_newest();
  stale_ = false;
  return events_.size() - checkpoints_.back();
}

std::size_t History::checkpoint() {
  const std::size_t bytes = memory_->save();
  state_bytes_ = memory_->state_bytes();
  if (bytes == 0) return 0;
  checkpoints_.push_back(static_cast<std::uint32_t>(events_.size() - 1));
  payload_bytes_since_checkpoint_ = 0;
  return bytes;
}

void History::adapt(double checkpoint_ns, double event_ns, double usual_rollback_rate) {
  constexpr double kUsualWeightInEvents = 64;
  constexpr float kMemoryInEvents = 1024;
  constexpr std::size_t kLongestInterval = 16384;
  constexpr float kMemoryInIntervals = 16;
  if (recent_events_ > std::max(kMemoryInEvents, kMemoryInIntervals * static_cast<float>(interval_))) {
    recent_events_ /= 2;
    recent_rollbacks_ /= 2;
  }
  const double rollback_rate =
      (recent_rollbacks_ + kUsualWeightInEvents * usual_rollback_rate) / (recent_events_ + kUsualWeightInEvents);
  // An interval of n costs checkpoint / n for each event, and n / 2 events of coasting for each rollback.
  const double best = std::sqrt(2 * checkpoint_ns / (event_ns * rollback_rate));
  // The events kept for coasting should not outweigh the state by much.
  const std::size_t weight = state_bytes_ / sizeof(Event);
  const std::size_t longest =
      std::clamp<std::size_t>(std::max(weight, std::min<std::size_t>(2 * weight, 16)), 1, kLongestInterval);
  interval_ = static_cast<std::uint32_t>(std::clamp(best + 0.5, 1.0, static_cast<double>(longest)));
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
