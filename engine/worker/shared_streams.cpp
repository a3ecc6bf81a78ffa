#include "engine/worker/shared_streams.hpp"

#include <algorithm>
#include <cereal/types/vector.hpp>

#include "engine/host/standard_streams.hpp"
#include "engine/job/collective.hpp"
#include "engine/worker/iostream_hooks.hpp"
#include "preempt/code_map.hpp"

namespace tw::engine {
namespace {

// Release and acquire: any thread may use a stream, also one that the engine has not started.
constinit std::atomic<SharedStreams*> current_streams{nullptr};

}  // namespace

SharedStreams::SharedStreams(int workers) : locks_(static_cast<std::size_t>(workers)) {
  const StandardStreams& standard = standard_streams();
  for (std::size_t i = 0; i < standard.narrow.size(); ++i) {
    // Many libraries can report an error on `std::cerr`, which is no sign that a handler will.
    const bool is_output = i == 0;
    const auto imported = is_output ? preempt::is_imported : preempt::is_imported_by_model;
    if (imported(kNarrowStreamSymbols[i])) add(standard.narrow[i], is_output ? Use::output : Use::errors);
    if (imported(kWideStreamSymbols[i])) add(standard.wide[i], is_output ? Use::output : Use::errors);
  }
  for (std::ios* stream : streams_on_standard_output()) add(stream, Use::output);
  if (!initial_.empty()) current_streams.store(this, std::memory_order_release);
}

SharedStreams::~SharedStreams() {
  current_streams.store(nullptr, std::memory_order_relaxed);
  restore();
}

SharedStreams* SharedStreams::current() { return current_streams.load(std::memory_order_acquire); }

void SharedStreams::add(Stream stream, Use use) {
  initial_.emplace_back(stream);
  uses_.emplace_back(std::visit([](const std::ios_base* base) { return base; }, stream), use);
  changes_.resize(changes_.size() + StreamState::kFields);
  has_output_ = has_output_ || use == Use::output;
}

SharedStreams::Use SharedStreams::use_of(const std::ios_base& stream) const {
  for (const auto& [each, use] : uses_) {
    if (each == &stream) return use;
  }
  return Use::none;
}

TicketLock& SharedStreams::lock_of_this_thread() {
  // The threads that run a model's code last for one run. Relaxed: the count only hands out numbers.
  static thread_local TicketLock* own = nullptr;
  if (own == nullptr) own = &locks_.at(threads_.fetch_add(1, std::memory_order_relaxed));
  return *own;
}

void SharedStreams::lock_all() {
  for (TicketLock& lock : locks_) lock.lock();
}

void SharedStreams::unlock_all() {
  for (TicketLock& lock : locks_) lock.unlock();
}

bool SharedStreams::changed() const { return !std::ranges::all_of(initial_, &StreamState::is_current); }

void SharedStreams::restore() const {
  for (const StreamState& state : initial_) {
    if (!state.is_current()) state.restore();
  }
}

std::vector<StreamState> SharedStreams::save() const {
  std::vector<StreamState> states;
  for (const StreamState& state : initial_) states.emplace_back(state.stream);
  return states;
}

void SharedStreams::Change::merge(const Change& other) {
  flipped_bits |= other.flipped_bits;
  if (other.lp > lp) std::tie(lp, value) = std::tie(other.lp, other.value);
}

bool SharedStreams::note_constructor(LpId lp) {
  auto change = changes_.begin();
  for (const StreamState& state : initial_) {
    const StreamState::Numbers now = StreamState::numbers_of(state.stream);
    for (std::size_t field = 0; field < now.size(); ++field, ++change) {
      if (now[field] != state.numbers[field]) change->merge({lp, now[field], now[field] ^ state.numbers[field]});
    }
  }
  return std::ranges::all_of(initial_, &StreamState::objects_are_current);
}

void SharedStreams::adopt_constructors_changes(comm::Cluster& cluster) {
  // With only the error streams at stake, constructors have run side by side and their changes are still in place.
  if (!has_output_) note_constructor(0);
  const std::vector<Change> all =
      combine(cluster, changes_, [](std::vector<Change>& merged, const std::vector<Change>& more) {
        for (std::size_t i = 0; i < std::min(merged.size(), more.size()); ++i) merged[i].merge(more[i]);
      });
  for (std::size_t i = 0; i < std::min(all.size(), changes_.size()); ++i) {
    const std::size_t field = i % StreamState::kFields;
    std::int64_t& number = initial_[i / StreamState::kFields].numbers[field];
    if (all[i].lp >= 0) number = field == StreamState::kFlags ? number ^ all[i].flipped_bits : all[i].value;
  }
  restore();
}

}  // namespace tw::engine
