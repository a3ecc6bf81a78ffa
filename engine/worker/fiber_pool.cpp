#include "engine/worker/fiber_pool.hpp"

#include <algorithm>

namespace tw::engine {
namespace {

/// Each holds a stack. Past this, the least urgent is abandoned.
constexpr std::size_t kMostParked = 16;

}  // namespace

FiberPool::FiberPool(RankState& rank, Account& account) : rank_(rank), account_(account) {
  current_ = make_activation();
}

std::unique_ptr<Activation> FiberPool::make_activation() const {
  return std::make_unique<Activation>(rank_.job, rank_.lps, rank_.histories, account_);
}

bool FiberPool::acquire() {
  if (current_) return true;
  if (!spares_.empty()) {
    current_ = std::move(spares_.back());
    spares_.pop_back();
    return true;
  }
  try {
    if (parked_.size() < kMostParked) current_ = make_activation();
  } catch (const std::bad_alloc&) {
    if (parked_.empty()) throw;
  }
  return current_ != nullptr;
}

const ParkedEvent* FiberPool::find(LpId lp) const {
  const auto found = std::ranges::find(parked_, lp, [](const ParkedEvent& each) { return each.event.destination; });
  return found != parked_.end() ? &*found : nullptr;
}

ParkedEvent& FiberPool::park() {
  ParkedEvent& parked = parked_.emplace_back();
  parked.activation = std::move(current_);
  return parked;
}

void FiberPool::unpark() {
  if (current_) spares_.push_back(std::move(current_));
  current_ = std::move(parked_.back().activation);
  parked_.pop_back();
}

void FiberPool::abandon(const ParkedEvent& parked) {
  const auto place = parked_.begin() + (&parked - parked_.data());
  place->activation->discard();
  spares_.push_back(std::move(place->activation));
  parked_.erase(place);
}

}  // namespace tw::engine
