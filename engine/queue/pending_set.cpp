#include "engine/queue/pending_set.hpp"

#include <algorithm>

namespace tw::engine {
namespace {

Time made_at(const Event& cancellation) {
  Time time = 0;
  std::memcpy(&time, cancellation.payload.data(), sizeof time);
  return time;
}

bool is_anti(const Event& message) { return message.key.kind() < Kind::cancellation; }

bool undoes(const Event& anti, const Event& other) {
  if (anti.destination != other.destination || anti.incarnation != other.incarnation) return false;
  if (anti.key.kind() == Kind::anti_message) return other.key == anti.key.as(Kind::event);
  return other.key == anti.key.as(Kind::cancellation) && made_at(anti) == made_at(other);
}

/// Another event of the same key, from a sender that has since rolled back, may be waiting for its anti-message.
bool is_timer_or_cancellation(const Event& message) { return message.destination == message.key.sender; }

}  // namespace

void PendingSet::clear() {
  drain([&](const Event& event) { release_payload(event, account_); });
}

void PendingSet::take_group() {
  group_.clear();
  const Key key = top().key.as(Kind::event);
  for (const Event* next = &top(); next->key <= key; next = &top()) {
    revocations_ -= next->key.kind() != Kind::event ? 1 : 0;
    group_.push_back(*next);
    queue_.pop(*next);
  }
}

void PendingSet::remove_twins() {
  for (auto anti = group_.begin(); anti != group_.end() && is_anti(*anti);) {
    const auto twin = std::find_if(anti + 1, group_.end(), [&](const Event& other) { return undoes(*anti, other); });
    if (twin == group_.end()) {
      ++anti;
      continue;
    }
    release_payload(*twin, account_);
    group_.erase(twin);
    anti = group_.erase(anti);
  }
}

void PendingSet::remove_cancelled(Time committed_time) {
  const auto committed = [&](const Event& message) {
    return message.key.kind() == Kind::cancellation && made_at(message) < committed_time;
  };
  if (std::erase_if(group_, committed) == 0) return;
  std::erase_if(group_, [&](const Event& message) {
    if (message.key.kind() != Kind::event || !is_timer_or_cancellation(message)) return false;
    release_payload(message, account_);
    return true;
  });
}

std::vector<Event>& PendingSet::annihilate() {
  take_group();
  remove_twins();
  result_.clear();
  for (const Event& message : group_) {
    if (is_anti(message)) {
      result_.push_back(message);
    } else {
      push(message);
    }
  }
  return result_;
}

std::vector<Event>& PendingSet::take_cancelled(Time committed_time) {
  take_group();
  remove_cancelled(committed_time);
  result_.clear();
  for (const Event& message : group_) {
    if (is_timer_or_cancellation(message)) {
      result_.push_back(message);
    } else {
      push(message);
    }
  }
  return result_;
}

bool PendingSet::annihilate_awaited() {
  const Event& next = top();
  const auto anti = std::ranges::find_if(early_, [&](const Event& each) { return undoes(each, next); });
  if (anti == early_.end()) return false;
  early_.erase(anti);
  release_payload(next, account_);
  queue_.pop(next);
  return true;
}

void PendingSet::purge(Time committed_time) {
  for (const Event& anti_message : std::exchange(early_, {})) push(anti_message);
  unpurgeable_ = 0;
  if (revocations_ == 0) return;

  EventBag kept;
  while (size() != 0) {
    take_group();
    remove_twins();
    remove_cancelled(committed_time);
    for (const Event& message : group_) kept.add(message, pool_);
  }
  for (Chunk* chunk = kept.release(); chunk != nullptr; pool_.give(std::exchange(chunk, chunk->next))) {
    for (const Event& message : chunk->events()) push(message);
  }
  unpurgeable_ = revocations_;
}

}  // namespace tw::engine
